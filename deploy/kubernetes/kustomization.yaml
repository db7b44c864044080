# kubectl apply --kustomize deploy/kubernetes
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: onebrowser
resources: [access.yaml, network.yaml, server.yaml, worker.yaml]
images:
  # Give the name that you have pushed the image under.
  - { name: onebrowser, newName: onebrowser, newTag: 0.1.0 }
