package state

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/url"
	"os"
	"os/user"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
)

// ErrDatabaseURL means that a database URL cannot be used. The message never quotes the URL:
// in one that is malformed, any part may be a piece of the password.
var ErrDatabaseURL = errors.New("invalid database URL")

func badURL(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrDatabaseURL, fmt.Sprintf(format, args...))
}

// connectionSettings holds libpq's keywords and their values.
type connectionSettings map[string]string

// defaultSettings lists every keyword that a URL may give. pgx takes any that is left out
// from a PG variable or a file in the home folder, so none is.
func defaultSettings() connectionSettings {
	return connectionSettings{
		"host": "", "port": "5432", "dbname": "", "user": "", "password": "", "passfile": "",
		"application_name": "clawrun", "options": "", "connect_timeout": "10", "target_session_attrs": "any",
		"sslmode": "prefer", "sslcert": "", "sslkey": "", "sslpassword": "", "sslrootcert": "", "sslcertmode": "allow",
		"sslsni": "1", "sslnegotiation": "postgres", "channel_binding": "prefer", "require_auth": "",
		"min_protocol_version": "", "max_protocol_version": "", "pool_max_conns": "8",
	}
}

// poolConfig depends on nothing but the URL and the files that it names.
func poolConfig(rawURL string) (*pgxpool.Config, error) {
	settings, err := parseDatabaseURL(rawURL)
	if err != nil {
		return nil, err
	}
	config, err := pgxpool.ParseConfig(settings.String())
	if err != nil {
		config, err = parseWithoutService(settings)
	}
	if parseErr, ok := errors.AsType[*pgconn.ParseConfigError](err); ok {
		parseErr.ConnString = ""
		return nil, badURL("%s", strings.TrimPrefix(parseErr.Error(), "cannot parse ``: "))
	}
	if err != nil {
		return nil, fmt.Errorf("read the database URL: %w", err)
	}
	parameters := map[string]string{"application_name": settings["application_name"], "client_encoding": "UTF8"}
	if options := settings["options"]; options != "" {
		parameters["options"] = options
	}
	config.ConnConfig.RuntimeParams = parameters
	// A pooler in transaction mode may not keep a named statement.
	config.ConnConfig.DefaultQueryExecMode = pgx.QueryExecModeCacheDescribe
	config.PingTimeout = 2 * time.Second
	return config, nil
}

// parseWithoutService gets past PGSERVICE, which no value turns off, by naming an empty service.
// While the variable names a service that exists, the settings override all that it says.
func parseWithoutService(settings connectionSettings) (*pgxpool.Config, error) {
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer func() { _ = reader.Close() }()
	_, err = writer.WriteString("[none]\n")
	if err := errors.Join(err, writer.Close()); err != nil {
		return nil, err
	}
	return pgxpool.ParseConfig(fmt.Sprintf("%s service=none servicefile=/dev/fd/%d", settings, reader.Fd()))
}

func (s connectionSettings) String() string {
	quote := strings.NewReplacer(`\`, `\\`, `'`, `\'`)
	var text strings.Builder
	for keyword, value := range s {
		fmt.Fprintf(&text, "%s='%s' ", keyword, quote.Replace(value))
	}
	return text.String()
}

const encodingAdvice = "percent-encode any of @ / ? & % in the password"

// parseDatabaseURL reads libpq's form, which net/url cannot: it allows a list of hosts, and a # in a password.
func parseDatabaseURL(rawURL string) (connectionSettings, error) {
	scheme, rest, _ := strings.Cut(strings.TrimSpace(rawURL), "://")
	if !strings.EqualFold(scheme, "postgres") && !strings.EqualFold(scheme, "postgresql") {
		return nil, badURL("it must have the form postgres://user:password@host:5432/database")
	}
	location, query, _ := strings.Cut(rest, "?")
	authority, database, _ := strings.Cut(location, "/")
	if strings.Contains(database+query, "@") {
		return nil, badURL("it has an @ after the host; %s", encodingAdvice)
	}
	at := strings.LastIndex(authority, "@")
	name, password, _ := strings.Cut(authority[:max(at, 0)], ":")
	hosts, ports := splitHosts(authority[at+1:])
	given := connectionSettings{"user": name, "password": password, "host": hosts, "port": ports, "dbname": database}
	for parameter := range strings.FieldsFuncSeq(query, func(r rune) bool { return r == '&' }) {
		keyword, value, _ := strings.Cut(parameter, "=")
		given[keyword] = value
	}

	settings := defaultSettings()
	for keyword, encoded := range given {
		fallback, known := settings[keyword]
		if !known {
			return nil, badURL("it has an unknown parameter; those known are %s", strings.Join(slices.Sorted(maps.Keys(settings)), ", "))
		}
		value, err := url.PathUnescape(encoded)
		if err != nil || strings.ContainsRune(value, 0) {
			return nil, badURL("its %s is not well encoded; %s", keyword, encodingAdvice)
		}
		settings[keyword] = cmp.Or(value, fallback)
	}
	return settings, settings.complete()
}

func splitHosts(list string) (hosts, ports string) {
	var allHosts, allPorts []string
	for address := range strings.SplitSeq(list, ",") {
		host, port, err := net.SplitHostPort(address)
		if err != nil {
			host = strings.Trim(address, "[]")
		}
		allHosts, allPorts = append(allHosts, host), append(allPorts, cmp.Or(port, "5432"))
	}
	return strings.Join(allHosts, ","), strings.Join(allPorts, ",")
}

func (s connectionSettings) complete() error {
	for host := range strings.SplitSeq(s["host"], ",") {
		if host == "" || strings.Contains(host, ":") && !strings.HasPrefix(host, "/") && net.ParseIP(host) == nil {
			return badURL("it names no host; for a socket, add ?host=/path/to/folder")
		}
	}
	for port := range strings.SplitSeq(s["port"], ",") {
		if number, err := strconv.ParseUint(port, 10, 16); err != nil || number == 0 {
			return badURL("its port is not a number from 1 to 65535; %s", encodingAdvice)
		}
	}
	if s["user"] == "" {
		current, err := user.Current()
		if err != nil {
			return badURL("it names no user")
		}
		s["user"] = current.Username
	}
	s["dbname"] = cmp.Or(s["dbname"], s["user"])
	return nil
}
