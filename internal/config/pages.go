package config

// SessionURL returns the address of a session's page, or "" if the service has no public URL.
func (c *Config) SessionURL(id string) string {
	if c.PublicURL == "" {
		return ""
	}
	return c.PublicURL + "/sessions/" + id
}
