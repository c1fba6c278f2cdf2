apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - deployment.yaml
  - service.yaml
  - plugins.yaml
images:
  - name: banister
    newName: registry.example.com/banister
    newTag: 0.1.0
configMapGenerator:
  - name: banister
    files:
      - banister.toml
    options:
      # Under one name, a change is reloaded in place and restarts no pod.
      disableNameSuffixHash: true
