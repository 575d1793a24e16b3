package mapper

import (
	"slices"
	"strings"
)

const (
	secretNames wordList = ".env .envrc .netrc _netrc .npmrc .pypirc .pgpass .htpasswd .git-credentials .dockercfg .s3cfg " +
		"id_rsa id_dsa id_ecdsa id_ed25519 credentials credentials.json credentials.yml credentials.yaml kubeconfig " +
		"secrets.json secrets.yml secrets.yaml secrets.toml service-account.json terraform.tfvars"
	secretExtensions wordList = "env pem key p8 p12 pfx ppk jks keystore tfstate"

	// secretWords make a secret of a file of settings, wherever in its name they stand.
	secretWords       wordList = "secrets credentials kubeconfig tfvars tfstate"
	settingExtensions wordList = "json yml yaml toml ini properties tfvars kubeconfig"
	// variantWords end the name of a copy, or of the file for one environment.
	variantWords wordList = "bak backup old orig save local dev development test qa uat stage staging prod production"
	sampleWords  wordList = "example sample template dist defaults schema"
)

// LikelySecret reports whether a file's name says that it holds credentials.
// Source code never counts, so that a name cannot keep code from the reviewer.
func LikelySecret(file string) bool {
	name := strings.ToLower(baseOf(file))
	if isPlainSecret(name) {
		return true
	}
	if IsCode(file) {
		return false
	}
	name = strings.TrimSuffix(name, "~")
	for !isPlainSecret(name) && !isQualifiedSecret(name) {
		cut := strings.LastIndexAny(name, nameSeparators)
		if cut <= 0 || !variantWords.has(name[cut+1:]) {
			return false
		}
		name = name[:cut]
	}
	return true
}

// IsCode reports whether a file's name says that it is run.
func IsCode(file string) bool {
	return languageOf(file).class == classCode || strings.Contains("/"+file, "/.github/workflows/")
}

const nameSeparators = ".-_"

func isPlainSecret(name string) bool {
	return secretNames.has(name) || secretExtensions.has(extOf(name))
}

// isQualifiedSecret recognises a plain name with words added, such as secrets.prod.yaml.
func isQualifiedSecret(name string) bool {
	ext := extOf(name)
	switch {
	case strings.HasPrefix(name, ".env."):
		return !sampleWords.has(ext)
	case strings.HasPrefix(name, "id_"):
		kind, _, _ := strings.Cut(strings.ReplaceAll(name[len("id_"):], "-", "_"), "_")
		return ext == "" && secretNames.has("id_"+kind)
	case !settingExtensions.has(ext):
		return secretNames.has("." + ext)
	}
	words := strings.FieldsFunc(name, func(r rune) bool { return strings.ContainsRune(nameSeparators, r) })
	isAccountKey := ext == "json" && strings.Contains(strings.Join(words, ""), "serviceaccount")
	return (isAccountKey || slices.ContainsFunc(words, secretWords.has)) && !slices.ContainsFunc(words, sampleWords.has)
}
