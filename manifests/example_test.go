package manifests_test

import (
	"fmt"

	"github.com/paddock-app/paddock/manifests"
)

func ExampleStockRoles() {
	for _, file := range manifests.StockRoles() {
		fmt.Println(file.Name)
	}
	// Output:
	// manifests/roles/developer.yml
	// manifests/roles/reviewer.yml
	// manifests/roles/triager.yml
}
