package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"go.yaml.in/yaml/v4"

	"github.com/paddock-app/paddock/internal/config"
)

// pod is the part of a pod's specification that has to agree with the operator's file.
type pod struct {
	GraceSeconds int `yaml:"terminationGracePeriodSeconds"`
	Containers   []struct {
		Args  []string
		Env   []struct{ Name, Value string }
		Ports []struct {
			Name   string
			Number int `yaml:"containerPort"`
		}
		Mounts []volumeMount `yaml:"volumeMounts"`
	}
}

type volumeMount struct {
	Name string
	Path string `yaml:"mountPath"`
}

// readPod returns the pod of the first document in a manifest.
func readPod(t *testing.T, path string) pod {
	t.Helper()
	text, err := os.ReadFile(path)
	succeed(t, err)
	first, _, _ := strings.Cut(string(text), "\n---\n")
	var workload struct {
		Spec struct{ Template struct{ Spec pod } }
	}
	succeed(t, yaml.Unmarshal([]byte(first), &workload))
	return workload.Spec.Template.Spec
}

func TestKubernetesPodsAgreeWithTheirOperatorFile(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(checkout(t), "manifests", "kubernetes")
	file, err := config.ReadFile(filepath.Join(dir, "paddock.yml"))
	succeed(t, err)
	const database = "postgres://db.example/paddock"
	cfg, err := config.Parse(file, func(name string) string {
		if name == "PADDOCK_DATABASE" {
			return database
		}
		return "made-up-value-of-" + name
	})
	succeed(t, err)
	equal(t, "database", string(cfg.Database), database)

	for part, dataVolume := range map[string]string{"web": "scratch", "worker": "data"} {
		pod := readPod(t, filepath.Join(dir, part+".yaml"))
		container := pod.Containers[0]
		volumeOf := func(path string) string {
			i := slices.IndexFunc(container.Mounts, func(m volumeMount) bool { return strings.HasPrefix(path, m.Path+"/") })
			if i < 0 {
				return ""
			}
			return container.Mounts[i].Name
		}
		equal(t, part+": arguments", strings.Join(container.Args, " "), "serve --only "+part)
		equal(t, part+": variable", container.Env[0].Name+"="+filepath.Base(container.Env[0].Value), "PADDOCK_CONFIG=paddock.yml")
		equal(t, part+": the volume of the operator's file", volumeOf(container.Env[0].Value), "config")
		equal(t, part+": the volume of data_dir", volumeOf(cfg.DataDir), dataVolume)
		var ports []string
		for _, port := range container.Ports {
			ports = append(ports, fmt.Sprintf("%s 0.0.0.0:%d", port.Name, port.Number))
		}
		equal(t, part+": ports", strings.Join(ports, ", "), "http "+cfg.Listen+", metrics "+cfg.MetricsListen)
		if grace := time.Duration(pod.GraceSeconds) * time.Second; part == "worker" && grace <= cfg.Drain {
			t.Errorf("a worker is killed after %v, but drains for %v", grace, cfg.Drain)
		}
	}
}
