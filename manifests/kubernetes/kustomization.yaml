# Web and workers on a Postgres of yours. docs/operators/deploying.md has the Secret that they need.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: paddock
resources:
  - namespace.yaml
  - web.yaml
  - worker.yaml
# A change to the file renames the ConfigMap, which replaces the pods.
configMapGenerator:
  - name: paddock
    files: [paddock.yml]
images:
  # Built from manifests/docker/Dockerfile, and pushed to your registry.
  - name: paddock
    newName: registry.example.com/paddock
    newTag: "1"
