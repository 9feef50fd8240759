package config

import "github.com/paddock-app/paddock/roles"

// Ceilings returns the general ceiling, and then the one that holds under each pattern of "repositories".
func (c *Config) Ceilings() []roles.Ceiling {
	ceilings := []roles.Ceiling{c.Roles.Ceiling()}
	for _, pattern := range c.ceilingPatterns {
		ceilings = append(ceilings, c.For(pattern).Roles.Ceiling())
	}
	return ceilings
}
