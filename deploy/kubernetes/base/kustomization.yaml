# What ../single and ../fleet share. Apply one of those.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - deployment.yaml
  - service.yaml
images:
  # Build the Dockerfile, push it to your registry, and name it here.
  - name: clawrun
    newName: registry.example.com/clawrun
    newTag: latest
configMapGenerator:
  - name: clawrun
    literals:
      - CLAWPATCH_ALLOWED_REPOS=https://github.com/your-organization/*
      - OPENAI_BASE_URL=
      - CLAWPATCH_MODEL=
      # Each key of the secret "clawrun" is a file in /secrets, and is read again when it is rotated.
      - CLAWPATCH_API_TOKEN_FILE=/secrets/api-token
      # - GATEWAY_API_KEY_FILE=/secrets/gateway-key
      # - GITHUB_TOKEN_FILE=/secrets/github-token
      # - CLAWPATCH_WEBHOOK_SECRET_FILE=/secrets/webhook-secret
