package repos

import (
	"cmp"
	"context"
	"crypto/rsa"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/golang-jwt/jwt/v4"
	rest "github.com/google/go-github/v93/github"

	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/internal/forge"
	"github.com/clawrun/clawrun/internal/server/mirror"
)

const (
	defaultAPIURL = "https://api.github.com"
	tokenTimeout  = 30 * time.Second
	// tokenReuse leaves a token, which lasts an hour, ample time for a fetch or a publication.
	tokenReuse = 10 * time.Minute
)

// Tokens gives out GitHub tokens: the App's if one is set up, else GITHUB_TOKEN.
type Tokens struct {
	settings *config.Live

	mu     sync.Mutex
	issued map[string]issuedToken
}

type issuedToken struct {
	token, key config.Secret
	at         time.Time
}

// NewTokens checks the App's settings. It sends nothing.
func NewTokens(settings *config.Live) (*Tokens, error) {
	server := settings.Current().Server
	if (server.AppID == 0) != (server.AppKey == "") {
		return nil, config.Invalid("a GitHub App needs both CLAWPATCH_GITHUB_APP_ID and CLAWPATCH_GITHUB_APP_KEY")
	}
	if server.AppID != 0 {
		if _, err := appKey(server); err != nil {
			return nil, err
		}
	}
	return &Tokens{settings: settings, issued: map[string]issuedToken{}}, nil
}

func appKey(server config.Server) (*rsa.PrivateKey, error) {
	// An env file has one line for a value, so people write the key's line breaks as \n.
	pem := strings.ReplaceAll(strings.Trim(server.AppKey.Reveal(), `"'`), `\n`, "\n")
	key, err := jwt.ParseRSAPrivateKeyFromPEM([]byte(pem))
	if err != nil {
		return nil, config.Invalid("CLAWPATCH_GITHUB_APP_KEY takes the App's private key in PEM form; CLAWPATCH_GITHUB_APP_KEY_FILE takes its path")
	}
	return key, nil
}

// appJWT proves that a request is the App's. GitHub accepts one for at most ten minutes, and
// advises dating it a minute back in case the clocks differ.
func appJWT(server config.Server) (string, error) {
	key, err := appKey(server)
	if err != nil {
		return "", err
	}
	now := time.Now()
	return jwt.NewWithClaims(jwt.SigningMethodRS256, jwt.RegisteredClaims{
		Issuer: strconv.Itoa(server.AppID), IssuedAt: jwt.NewNumericDate(now.Add(-time.Minute)), ExpiresAt: jwt.NewNumericDate(now.Add(5 * time.Minute)),
	}).SignedString(key)
}

// ForClone returns no token for a repository that is on none of the servers that the settings name.
func (t *Tokens) ForClone(ctx context.Context, address mirror.Address) (config.Secret, error) {
	owner, repo, found := t.OnGitHub(address)
	if !found {
		return t.forOtherForge(address), nil
	}
	return t.For(ctx, owner, repo)
}

// OnGitHub splits the address of a repository on the GitHub server of GITHUB_API_URL.
func (t *Tokens) OnGitHub(address mirror.Address) (owner, repo string, found bool) {
	api, err := url.Parse(cmp.Or(t.settings.Current().GitHub.APIURL, defaultAPIURL))
	if err != nil {
		return "", "", false
	}
	// GitHub Enterprise Server has its API on its own host, and the hosted services on a subdomain.
	host := strings.ToLower(api.Host)
	if host == "api.github.com" || strings.HasSuffix(host, ".ghe.com") {
		host = strings.TrimPrefix(host, "api.")
	}
	owner, repo, found = strings.Cut(strings.TrimPrefix(address.Path(), "/"), "/")
	return owner, repo, found && address.Host() == api.Scheme+"://"+host && !strings.Contains(repo, "/")
}

// For returns a token for a repository, or "" if the server has none.
func (t *Tokens) For(ctx context.Context, owner, repo string) (config.Secret, error) {
	settings := t.settings.Current()
	if settings.Server.AppID == 0 {
		return settings.GitHub.Token, nil
	}
	name := strings.ToLower(owner + "/" + repo)
	t.mu.Lock()
	issued := t.issued[name]
	t.mu.Unlock()
	if issued.key == settings.Server.AppKey && time.Since(issued.at) < tokenReuse {
		return issued.token, nil
	}
	token, err := installationToken(ctx, settings, owner, repo)
	if refused, ok := errors.AsType[*rest.ErrorResponse](err); ok {
		app := forge.Service{Name: "GitHub", TokenVariable: "CLAWPATCH_GITHUB_APP_KEY", URLVariable: "GITHUB_API_URL", Needs: "an installation that is not suspended"}
		err = app.Refusal(refused.Response.StatusCode, refused.Response.Header, refused.Message)
	}
	if errors.Is(err, forge.ErrNotFound) {
		return settings.GitHub.Token, nil // The App is not installed there.
	}
	if err != nil {
		return "", fmt.Errorf("get the App's token for %s: %w", name, err)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.issued[name] = issuedToken{token: token, key: settings.Server.AppKey, at: time.Now()}
	return token, nil
}

// installationToken asks for a token that opens this one repository.
func installationToken(ctx context.Context, settings *config.Settings, owner, repo string) (config.Secret, error) {
	signed, err := appJWT(settings.Server)
	if err != nil {
		return "", err
	}
	root := strings.TrimRight(cmp.Or(settings.GitHub.APIURL, defaultAPIURL), "/") + "/"
	client := &http.Client{Timeout: tokenTimeout, CheckRedirect: func(next *http.Request, via []*http.Request) error {
		// The client sends the JWT with every request, so it must not be led to another host.
		if next.URL.Host != via[0].URL.Host || len(via) > 3 {
			return http.ErrUseLastResponse
		}
		return nil
	}}
	api, err := rest.NewClient(rest.WithHTTPClient(client), rest.WithAuthToken(signed), rest.WithURLs(&root, &root), rest.WithUserAgent("clawrun"))
	if err != nil {
		return "", err
	}
	installation, _, err := api.Apps.GetRepositoryInstallation(ctx, owner, repo)
	if err != nil {
		return "", err
	}
	token, _, err := api.Apps.CreateInstallationToken(ctx, installation.GetID(), &rest.InstallationTokenOptions{Repositories: []string{repo}})
	return config.Secret(token.GetToken()), err
}
