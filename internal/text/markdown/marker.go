package markdown

import "net/url"

const markerStart = "<!-- paddock:"

// Marker returns an HTML comment that stands for key. No other function here can produce one.
func Marker(key string) string { return markerStart + url.QueryEscape(key) + " -->" }
