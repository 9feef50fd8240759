package calls

// legacyHandlers is empty, since arm64 never had the older calls.
func legacyHandlers() map[uint32]handler { return nil }
