apiVersion: v1
kind: Namespace
metadata:
  name: paddock
  labels:
    # The baseline standard forbids the workers' unconfined profiles.
    pod-security.kubernetes.io/enforce: privileged
