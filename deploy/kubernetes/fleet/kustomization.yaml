# Three replicas on a PostgreSQL database of yours. The secret "clawrun" also needs the key
# database-url. See docs/reference/containers.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../base
  - disruption-budget.yaml
patches:
  - path: deployment.yaml
configMapGenerator:
  - name: clawrun
    behavior: merge
    literals:
      - CLAWPATCH_DATABASE_URL_FILE=/secrets/database-url
      # For the whole fleet.
      - CLAWPATCH_MAX_IN_FLIGHT=24
