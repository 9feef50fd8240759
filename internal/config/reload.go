package config

import "maps"

// Reload reads the file again for a service that is running on c. The settings that a service reads
// only when it starts keep their values, and pinned names those that the file has changed.
func (c *Config) Reload() (next *Config, pinned []string, err error) {
	if next, err = Load(c.Path); err != nil {
		return nil, nil, err
	}
	if err := next.CheckServe(); err != nil {
		return nil, nil, err
	}
	was, now := &c.GitHub, &next.GitHub
	pin(&pinned, "listen", c.Listen, &next.Listen)
	pin(&pinned, "metrics_listen", c.MetricsListen, &next.MetricsListen)
	pin(&pinned, "data_dir", c.DataDir, &next.DataDir)
	pin(&pinned, "database", c.Database, &next.Database)
	pin(&pinned, "workers", c.Workers, &next.Workers)
	pin(&pinned, "lease", c.Lease, &next.Lease)
	pin(&pinned, "drain", c.Drain, &next.Drain)
	pin(&pinned, "ca_file", c.CAFile, &next.CAFile)
	pin(&pinned, "github.url", was.URL, &now.URL)
	pin(&pinned, "github.api_url", was.APIURL, &now.APIURL)
	pin(&pinned, "github.app_id", was.AppID, &now.AppID)
	if !maps.Equal(was.WriteLimits, now.WriteLimits) {
		pinned = append(pinned, "github.write_limits")
	}
	now.WriteLimits, now.BrowserURL, now.GraphQLURL = was.WriteLimits, was.BrowserURL, was.GraphQLURL
	return next, pinned, nil
}

func pin[T comparable](changed *[]string, key string, was T, now *T) {
	if *now != was {
		*changed, *now = append(*changed, key), was
	}
}
