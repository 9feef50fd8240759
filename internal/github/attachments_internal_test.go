package github

import (
	"net/url"
	"testing"
)

func TestOnlyAttachmentHostsAreAsked(t *testing.T) {
	for site, addresses := range map[string]map[string]bool{
		"https://github.com": {
			"https://GitHub.com/user-attachments/assets/0a-1":                    true,
			"https://github.com/acme/app/assets/7/0a-1":                          true,
			"https://private-user-images.githubusercontent.com/7/1-0a.png?jwt=x": true,
			"http://github.com/user-attachments/assets/0a-1":                     false,
			"https://github.com:8443/user-attachments/assets/0a-1":               false,
			"https://me@github.com/user-attachments/assets/0a-1":                 false,
			"https://github.com/../../assets/7/0a-1":                             false,
			"https://github.com/acme/app/raw/main/a.png":                         false,
			"https://camo.githubusercontent.com/a":                               false,
			"https://other.s3.amazonaws.com/a.png":                               false,
			"https://github.com.example/user-attachments/assets/0a-1":            false,
			"data:image/png;base64,AAAA":                                         false,
		},
		"https://git.example": {
			"https://git.example/storage/user/5/files/0a-1":     true,
			"https://media.git.example/user/5/files/0a-1":       true,
			"https://pages.git.example/acme/a.png":              false,
			"https://user-images.githubusercontent.com/7/a.png": false,
		},
	} {
		for address, want := range addresses {
			s, _ := url.Parse(site)
			u, _ := url.Parse(address)
			if got := isAttachment(s, u); got != want {
				t.Errorf("%s on %s: got %t, want %t", address, site, got, want)
			}
		}
	}
}
