package mapper_test

import (
	"strings"
	"testing"

	"github.com/clawrun/clawrun/internal/mapper"
)

func TestAVariantOfASecretNameIsASecret(t *testing.T) {
	for want, paths := range map[bool]string{
		true: `prod.auto.tfvars env/prod.tfvars prod.auto.tfvars.json secrets.prod.yaml prod-secrets.yml app.Secrets.json secrets.yaml.bak
			db_credentials.ini credentials.prod kubeconfig-staging eu.kubeconfig kubeconfig.yaml service-account-ci.json serviceAccountKey.json
			terraform.tfstate.backup server.key.old .env-prod .env~ app.env.local .envrc.local ci.npmrc id_rsa_deploy id_ed25519.bak .env.txt`,
		false: `secrets.example.yaml terraform.tfvars.example example.tfvars secrets.schema.json secrets.prod.ts secrets.tf secrets.md
			credentials.html Credentials.elm bin/rotate-secrets credentials-helper .github/workflows/scan-secrets.yml service-account.yaml
			id_rsa_deploy.pub id_generator env.yaml values.prod.yaml secretsmanager.json Dockerfile.prod prod .local`,
	} {
		for path := range strings.FieldsSeq(paths) {
			if mapper.LikelySecret(path) != want {
				t.Errorf("LikelySecret(%q) = %v", path, !want)
			}
		}
	}
}
