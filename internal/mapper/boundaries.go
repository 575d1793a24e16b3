package mapper

import (
	"strings"
	"sync"

	"github.com/clawrun/clawrun/internal/text"
	"github.com/clawrun/clawrun/state"
)

// boundaries is a set of rows of boundaryTable, one bit each.
type boundaries uint16

const (
	userInput boundaries = 1 << iota
	network
	filesystem
	secrets
	processExec
	database
	auth
	permissions
	concurrency
	externalAPI
	serialization
)

// boundaryTable gives each trust boundary its weight in a feature's risk, and the
// words that suggest it in a file's name or in the name of something imported.
var boundaryTable = []struct {
	bit   boundaries
	name  state.TrustBoundary
	risk  int
	words wordList
}{
	{userInput, state.BoundaryUserInput, 12, "cobra pflag flag argparse click typer commander yargs clap getopt optparse express fastify koa hono flask fastapi gin chi axum actix servlet controller controllers multipart upload"},
	{network, state.BoundaryNetwork, 8, "net http https http2 socket sockets netinet netdb grpc websocket ws tls ssl openssl requests httpx aiohttp urllib urllib3 axios undici reqwest hyper okhttp3 curl faraday guzzlehttp ssh sftp"},
	{filesystem, state.BoundaryFilesystem, 5, "fs filepath ioutil pathlib shutil tempfile fileutils fcntl dirent nio walkdir filesystem"},
	{secrets, state.BoundarySecrets, 12, "crypto cryptography secret secrets credential credentials password hmac bcrypt scrypt argon2 keyring dotenv itsdangerous"},
	{processExec, state.BoundaryProcessExec, 14, "exec subprocess execa open3 spawn"},
	{database, state.BoundaryDatabase, 10, "sql sqlx sqlite sqlite3 pgx pg postgres mysql mysql2 psycopg psycopg2 sqlalchemy gorm prisma knex typeorm sequelize drizzle mongoose mongodb pymongo diesel jdbc jpa persistence hibernate ecto doctrine eloquent database migration migrations"},
	{auth, state.BoundaryAuth, 16, "auth authn authentication oauth oauth2 oidc saml jwt jsonwebtoken jwk passport login csrf"},
	{permissions, state.BoundaryPermissions, 14, "acl rbac authz authorization permission permissions casbin"},
	{concurrency, state.BoundaryConcurrency, 6, "sync atomic stdatomic errgroup pthread thread threading threads multiprocessing asyncio concurrent tokio rayon crossbeam mutex"},
	{externalAPI, state.BoundaryExternalAPI, 6, "aws boto3 azure googleapis stripe twilio openai anthropic octokit minio sendgrid slack"},
	{serialization, state.BoundarySerialization, 4, "json yaml toml xml gob pickle marshal protobuf msgpack serde jackson gson csv cbor"},
}

// sign is a piece of code that shows a boundary.
type sign struct {
	text string
	bits boundaries
}

var (
	goSigns     = []sign{{"os.Open", filesystem}, {"os.ReadFile", filesystem}, {"os.WriteFile", filesystem}, {"go func", concurrency}}
	nodeSigns   = []sign{{"child_process", processExec}, {"fetch(", network}, {"JSON.parse(", serialization}, {"crypto.subtle", secrets}}
	pythonSigns = []sign{{"os.system(", processExec}, {" open(", filesystem}}
	rustSigns   = []sign{{"Command::new", processExec}, {"File::", filesystem}}
	rubySigns   = []sign{{"params[", userInput}, {"system(", processExec}, {"File.", filesystem}, {"ActiveRecord", database}}
	phpSigns    = []sign{{"$_GET", userInput}, {"$_POST", userInput}, {"exec(", processExec}, {"PDO", database}, {"unserialize(", serialization}}
	cSigns      = []sign{{"fork(", processExec}, {"fopen(", filesystem}}
	shellSigns  = []sign{{"", processExec}, {"curl ", network}, {"wget ", network}, {"sudo ", permissions}}
	sqlSigns    = []sign{{"", database}}
)

var boundaryIndex = sync.OnceValue(func() map[string]boundaries {
	index := map[string]boundaries{}
	for _, row := range boundaryTable {
		for word := range row.words.all() {
			index[word] |= row.bit
		}
	}
	return index
})

// suggestedBy returns the boundaries that the words of a name suggest.
func suggestedBy(name string) boundaries {
	index := boundaryIndex()
	var found boundaries
	for word := range strings.FieldsFuncSeq(strings.ToLower(name), func(r rune) bool { return r > 'z' || !text.IsWordByte(byte(r)) || r == '_' }) {
		found |= index[word]
	}
	return found
}

func (b boundaries) list() (names []state.TrustBoundary, risk int) {
	for _, row := range boundaryTable {
		if b&row.bit != 0 {
			names, risk = append(names, row.name), risk+row.risk
		}
	}
	return names, risk
}
