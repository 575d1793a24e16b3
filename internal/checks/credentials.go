package checks

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/clawrun/clawrun/internal/answer"
	"github.com/clawrun/clawrun/internal/mapper"
	"github.com/clawrun/clawrun/state"
)

// Mask stands in for a credential.
const Mask = "[redacted]"

// secret is a credential's place in a text.
type secret struct {
	// kind completes the finding's title.
	kind       string
	start, end int
	proof      proof
}

// proof is why a value is taken for a credential, strongest first.
type proof int

const (
	// byIssuer: it has the prefix and length that one issuer uses.
	byIssuer proof = iota
	// byArmor: it is a private key in PEM or PGP armor.
	byArmor
	// byContext: it looks random and stands where a password would.
	byContext
)

// Redact masks the credentials that File would report, wherever they stand in message.
// Line breaks stay, so line numbers keep their meaning.
func Redact(message string) string {
	secrets := findSecrets(message)
	if len(secrets) == 0 {
		return message
	}
	var out strings.Builder
	done := 0
	for _, found := range secrets {
		out.WriteString(message[done:found.start])
		if span := message[found.start:found.end]; strings.Contains(span, "-----BEGIN ") {
			// Masking all between the armor would let a change hide code there.
			out.WriteString(keyText().ReplaceAllString(RedactKeyRemains(span), Mask))
		} else {
			out.WriteString(Mask)
		}
		done = found.end
	}
	out.WriteString(message[done:])
	return out.String()
}

// findSecrets returns the secrets in order, with those that overlap joined into one.
func findSecrets(content string, known ...secret) []secret {
	all := slices.Concat(privateKeys(content), issuedTokens(content), urlPasswords(content), assignedSecrets(content), known)
	slices.SortStableFunc(all, func(a, b secret) int { return cmp.Compare(a.start, b.start) })
	var joined []secret
	for _, next := range all {
		if len(joined) == 0 || next.start >= joined[len(joined)-1].end {
			joined = append(joined, next)
			continue
		}
		last := &joined[len(joined)-1]
		last.end = max(last.end, next.end)
		if last.proof == byContext && next.proof != byContext {
			last.kind, last.proof = next.kind, next.proof
		}
	}
	return joined
}

// isForClients spots the settings of a web or mobile app, whose Google key is public by design.
func isForClients(file *source) bool {
	return containsAny(strings.ToLower(file.content), "firebase", "authdomain", "maps.googleapis", "com.google.android", "google_app_id", "mobilesdk_app_id")
}

func credentials(file *source) []answer.Finding {
	var findings []answer.Finding
	isSecretFile := mapper.LikelySecret(file.path) && file.role == production
	// A plain .env often holds the passwords of a developer's own containers.
	isDeployed := isSecretFile && hasAny(pathWords(strings.ToLower(file.path)), "prod", "production", "live", "stage", "staging")
	var settings []secret
	if isDeployed {
		settings = secretSettings(file.content)
	}
	for _, found := range findSecrets(file.content, settings...) {
		severity, confidence := state.SeverityHigh, state.ConfidenceHigh
		switch {
		case found.proof == byContext && file.role != production:
			continue
		case found.proof == byContext && isSecretFile && !isPublic(file.line(file.lineAt(found.start))):
			confidence = state.ConfidenceMedium
		case found.proof == byContext, found.kind == googleKey && isForClients(file):
			severity, confidence = state.SeverityMedium, state.ConfidenceMedium
		case found.proof == byArmor && file.role != production:
			// Tests of TLS and SSH need keys that protect nothing.
			severity, confidence = state.SeverityLow, state.ConfidenceLow
		}
		findings = append(findings, answer.Finding{
			Title:      "Committed " + found.kind,
			Category:   state.CategorySecurity,
			Severity:   severity,
			Confidence: confidence,
			Evidence:   file.evidence(file.lineAt(found.start), file.lineAt(found.end-1)),
			Reasoning: fmt.Sprintf("The %s here (%s) is readable by everyone who has the repository or its history. "+
				"It was recognized by its form, and not tried.", found.kind, Mask),
			Recommendation:  "Revoke it, since removing it leaves it in the history. Read its replacement from the environment or a secret store.",
			TestAnalysis:    "Tests pass whether or not a credential is committed.",
			MinimumFixScope: "These lines, and the credential's issuer.",
		})
	}
	return findings
}
