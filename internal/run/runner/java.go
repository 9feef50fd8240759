package runner

import (
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"software.sslmate.com/src/go-pkcs12"
)

const javaRootsFile = "ca.p12"

// proxyJava makes every JVM use the gateway and the file of [writeJavaRoots], since Java reads none of
// the usual variables. Options that are set already come last, and so win.
func (v variables) proxyJava(files, address string) {
	host, port, _ := net.SplitHostPort(address) // It is Paddock's own.
	direct := strings.NewReplacer(",", "|", "::1", "[::1]", "::", "[::]", loopbackRange, "127.*").Replace(v["NO_PROXY"])
	v["JAVA_TOOL_OPTIONS"] = strings.TrimSpace(strings.Join([]string{
		"-Dhttp.proxyHost=" + host, "-Dhttp.proxyPort=" + port, "-Dhttps.proxyHost=" + host, "-Dhttps.proxyPort=" + port,
		"-Dhttp.nonProxyHosts=" + direct,
		"-Daether.connector.http.useSystemProperties=true", // Maven 3.9 ignores the others without it.
		`-Djavax.net.ssl.trustStore="` + filepath.Join(files, javaRootsFile) + `"`, "-Djavax.net.ssl.trustStoreType=PKCS12",
		v["JAVA_TOOL_OPTIONS"],
	}, " "))
}

// writeJavaRoots copies the roots that [variables.trustRoots] wrote into the form that Java reads.
func writeJavaRoots(files string) error {
	roots, err := os.ReadFile(filepath.Join(files, rootsFile))
	if err != nil {
		return err
	}
	var entries []pkcs12.TrustStoreEntry
	for block, rest := pem.Decode(roots); block != nil; block, rest = pem.Decode(rest) {
		if block.Type == "CERTIFICATE" { // The encoder needs only the bytes, and parsing would take most of the time.
			entries = append(entries, pkcs12.TrustStoreEntry{Cert: &x509.Certificate{Raw: block.Bytes}, FriendlyName: strconv.Itoa(len(entries))})
		}
	}
	store, err := pkcs12.Passwordless.EncodeTrustStoreEntries(entries, "")
	if err != nil {
		return fmt.Errorf("write Java's trust store: %w", err)
	}
	return writeReadable(filepath.Join(files, javaRootsFile), store)
}
