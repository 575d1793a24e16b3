package chat

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	signing "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	awsconfig "github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/smithy-go/logging"

	"github.com/clawrun/clawrun/internal/provider/attempt"
)

// signFunc signs a request that is otherwise ready.
type signFunc func(request *http.Request, body []byte) error

// awsSigner uses the AWS SDK's chain of credentials, which reads the process's own environment and renews
// a role's credentials. Nothing is looked for before the first request.
func awsSigner(region string) signFunc {
	load := sync.OnceValues(func() (aws.Config, error) {
		return awsconfig.LoadDefaultConfig(context.Background(), awsconfig.WithRegion(region), awsconfig.WithLogger(logging.Nop{}))
	})
	return func(request *http.Request, body []byte) error {
		loaded, err := load()
		var credentials aws.Credentials
		if err == nil {
			credentials, err = loaded.Credentials.Retrieve(request.Context())
		}
		if err != nil {
			return attempt.Fail(attempt.Auth, "no AWS credentials: set AWS_BEARER_TOKEN_BEDROCK, or give a role, a profile or keys: %w", err)
		}
		if loaded.Region == "" {
			return attempt.Fail(attempt.Unavailable, "no region to sign for: set AWS_REGION, such as us-east-1")
		}
		service := "bedrock"
		if strings.HasPrefix(request.URL.Host, "bedrock-mantle.") {
			service = "bedrock-mantle"
		}
		digest := sha256.Sum256(body)
		return signing.NewSigner().SignHTTP(request.Context(), credentials, request, hex.EncodeToString(digest[:]), service, loaded.Region, time.Now())
	}
}
