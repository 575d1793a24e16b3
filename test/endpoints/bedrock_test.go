package endpoints_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"net/http"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/clawrun/clawrun/test/harness"
)

const awsID, awsSecret, awsToken = "ASIAMADEUP", "made-up-aws-secret", "made-up-session-value"

var signature = regexp.MustCompile(`^AWS4-HMAC-SHA256 Credential=` + awsID + `/(\d{8}/eu-west-1/bedrock/aws4_request), SignedHeaders=(\S+), Signature=(\w+)$`)

// isSigned works out Signature Version 4 without the SDK.
func (e *exchange) isSigned() bool {
	given := signature.FindStringSubmatch(e.Header.Get("Authorization"))
	if given == nil || e.Header.Get("X-Amz-Security-Token") != awsToken {
		return false
	}
	e.Header.Set("Host", e.Host)
	canonical := "POST\n" + e.URL.Path + "\n\n"
	for name := range strings.SplitSeq(given[2], ";") {
		canonical += name + ":" + e.Header.Get(name) + "\n"
	}
	canonical += fmt.Sprintf("\n%s\n%x", given[2], sha256.Sum256(e.raw))
	toSign := fmt.Sprintf("AWS4-HMAC-SHA256\n%s\n%s\n%x", e.Header.Get("X-Amz-Date"), given[1], sha256.Sum256([]byte(canonical)))
	sum := []byte("AWS4" + awsSecret)
	for _, part := range append(strings.Split(given[1], "/"), toSign) {
		mac := hmac.New(sha256.New, sum)
		mac.Write([]byte(part))
		sum = mac.Sum(nil)
	}
	return fmt.Sprintf("%x", sum) == given[3]
}

// bedrockCLI switches the metadata service off, so that nothing leaves loopback.
func bedrockCLI(t *testing.T, bedrock *mock) *harness.CLI {
	return newCLI(t, harness.Packages(2), "AWS_EC2_METADATA_DISABLED=true", "AWS_ENDPOINT_URL="+bedrock.url, "AWS_ENDPOINT_URL_BEDROCK_RUNTIME="+bedrock.url,
		"AWS_REGION=eu-west-1", "CLAWPATCH_PROVIDER=bedrock", "CLAWPATCH_MODEL=eu.anthropic.claude-x")
}

// newRoles hands out credentials as STS and a container's agent do.
func newRoles(t *testing.T) *mock {
	return newMock(t, func(e *exchange) {
		if e.Method == http.MethodGet {
			fmt.Fprintf(e.out, `{"AccessKeyId":%q,"SecretAccessKey":%q,"Token":%q,"Expiration":"2100-01-01T00:00:00Z"}`, awsID, awsSecret, awsToken)
		} else if strings.Contains(string(e.raw), "WebIdentityToken=the-pods-token") {
			fmt.Fprintf(e.out, `<AssumeRoleWithWebIdentityResponse><AssumeRoleWithWebIdentityResult><Credentials><AccessKeyId>%s</AccessKeyId>`+
				`<SecretAccessKey>%s</SecretAccessKey><SessionToken>%s</SessionToken><Expiration>2100-01-01T00:00:00Z</Expiration></Credentials>`+
				`</AssumeRoleWithWebIdentityResult></AssumeRoleWithWebIdentityResponse>`, awsID, awsSecret, awsToken)
		}
	})
}

func TestBedrockSignsWithARole(t *testing.T) {
	roles, dir := newRoles(t), harness.TempDir(t)
	harness.WriteFiles(t, dir, harness.Files{"token": "the-pods-token"})
	for name, env := range map[string][]string{
		"session credentials": {"AWS_ACCESS_KEY_ID=" + awsID, "AWS_SECRET_ACCESS_KEY=" + awsSecret, "AWS_SESSION_TOKEN=" + awsToken},
		"a container's role":  {"AWS_CONTAINER_CREDENTIALS_FULL_URI=" + roles.url},
		"a pod's web identity": {
			"AWS_ENDPOINT_URL_STS=" + roles.url, "AWS_ROLE_ARN=arn:aws:iam::123456789012:role/review", "AWS_WEB_IDENTITY_TOKEN_FILE=" + filepath.Join(dir, "token"),
		},
	} {
		t.Run(name, func(t *testing.T) {
			bedrock := newMock(t, func(e *exchange) {
				if e.isSigned() {
					e.message()
				} else {
					e.refuse(http.StatusForbidden, `{"message":"The signature does not match."}`)
				}
			})
			wantFindings(t, bedrockCLI(t, bedrock).WithEnv(env...), 2)
		})
	}
}

func TestBedrockSendsNothingUnsignedAndShowsNoToken(t *testing.T) {
	bedrock := newMock(t, func(e *exchange) {
		e.refuse(http.StatusForbidden, `{"message":"The canonical string should have been x-amz-security-token:`+e.Header.Get("X-Amz-Security-Token")+`"}`)
	})
	cli := bedrockCLI(t, bedrock)
	if cli.Run("ci", "--all").WantExit(4).WantStderr("no AWS credentials"); bedrock.calls.Load() != 0 {
		t.Errorf("%d calls", bedrock.calls.Load())
	}
	cli.WithEnv("AWS_CONTAINER_CREDENTIALS_FULL_URI="+newRoles(t).url).Run("ci", "--all").WantExit(4).WantStderr("canonical").WantAbsent(awsToken)
}
