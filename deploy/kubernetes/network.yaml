# Only the server reaches a worker. A worker's pages reach the internet, and nothing in the cluster but its DNS.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: { name: onebrowser-worker }
spec:
  podSelector:
    matchLabels: { app.kubernetes.io/component: worker }
  policyTypes: [Ingress, Egress]
  ingress:
    - from:
        - podSelector:
            matchLabels: { app.kubernetes.io/component: server }
      ports: [{ port: cdp }]
  egress:
    - to:
        - namespaceSelector:
            matchLabels: { kubernetes.io/metadata.name: kube-system }
      ports: [{ port: 53, protocol: UDP }, { port: 53, protocol: TCP }]
    - to:
        - ipBlock:
            cidr: 0.0.0.0/0
            except: [10.0.0.0/8, 100.64.0.0/10, 169.254.0.0/16, 172.16.0.0/12, 192.168.0.0/16]
        - ipBlock: { cidr: "2000::/3" }
---
# Label the namespaces of the server's clients, or of your ingress controller: onebrowser-client=true.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: { name: onebrowser-server }
spec:
  podSelector:
    matchLabels: { app.kubernetes.io/component: server }
  policyTypes: [Ingress]
  ingress:
    - from:
        - namespaceSelector:
            matchLabels: { onebrowser-client: "true" }
      ports: [{ port: http }]
