package state

import (
	"fmt"
	"strings"
	"testing"
)

func TestDatabaseURLs(t *testing.T) {
	for url, want := range map[string]string{
		"postgres://ann:pw@db:6432/shop":                    "ann pw db 6432 shop",
		" POSTGRESQL://ann@db \n":                           "ann  db 5432 ann",
		"postgres://ann:p%2Fw%20+'\\#:@x@db/sh%C3%B6p":      `ann p/w +'\#:@x db 5432 shöp`,
		"postgres://ann@[::1]:1,other/shop?password=a=b":    "ann a=b ::1 1 shop",
		"postgres:///shop?host=/run/postgresql&user=a%40b&": "a@b  /run/postgresql 5432 shop",
	} {
		c := got(poolConfig(url))(t).ConnConfig
		equal(t, url, fmt.Sprintf("%s %s %s %d %s", c.User, c.Password, c.Host, c.Port, c.Database), want)
	}
}

func TestBadDatabaseURLsShowNoPassword(t *testing.T) {
	for _, url := range []string{
		"SECRET", "host=db password=SECRET", "mysql://u:SECRET@db/x", "postgres://u:SECRET", "postgres://u:SECRET:SECRET",
		"postgres://u:SECRET/SECRET@db/x", "postgres://u:12/SECRET@db/x", "postgres://u:12?SECRET@db/x", "postgres://u:SECRET%zz@db/x",
		"postgres://u:SECRET%00@db/x", "postgres://u:SECRET@/x", "postgres://u:SECRET@db:0/x", "postgres://u@db/x?password=SECRET&SECRET",
		"postgres://u:SECRET@db/x?sslmode=sure", "postgres://u:a'%20SECRET@db/x?pool_max_conns=0",
		"postgres://u:SECRET@db/x?sslrootcert=/nowhere&sslpassword=SECRET", "postgres://u:SECRET@db/x?connect_timeout=soon",
	} {
		_, err := poolConfig(url)
		wantError(t, err, ErrDatabaseURL)
		if strings.Contains(err.Error(), "SECRET") {
			t.Errorf("%s gives %v", url, err)
		}
	}
}

func TestOnlyTheURLConfiguresTheConnection(t *testing.T) {
	const url = "postgres://ann@db/shop"
	describe := func() string {
		c := got(poolConfig(url))(t).ConnConfig
		return fmt.Sprint(c.User, c.Password, c.Host, c.Port, c.Database, c.ConnectTimeout, c.RuntimeParams, c.TLSConfig.ServerName,
			c.TLSConfig.RootCAs, len(c.Fallbacks), c.ValidateConnect == nil, c.RequireAuth, c.ChannelBinding, c.SSLNegotiation)
	}
	want := describe()
	home := t.TempDir()
	passfile := writeFile(t, home, ".pgpass", "*:*:*:*:from-file\n")
	writeFile(t, home, ".postgresql/root.crt", "not a certificate")
	writeFile(t, home, ".pg_service.conf", "[known]\npassword=x\nsearch_path=y\n")
	variables := map[string]string{"HOME": home, "PGPASSFILE": passfile, "PGSERVICEFILE": ""}
	for name := range strings.FieldsSeq(`HOST PORT DATABASE USER PASSWORD APPNAME CONNECT_TIMEOUT SSLMODE SSLKEY SSLCERT SSLCERTMODE SSLSNI
		SSLROOTCERT SSLPASSWORD SSLNEGOTIATION TARGETSESSIONATTRS TZ OPTIONS MINPROTOCOLVERSION MAXPROTOCOLVERSION CHANNELBINDING REQUIREAUTH`) {
		variables["PG"+name] = "nonsense"
	}
	for name, value := range variables {
		t.Setenv(name, value)
	}
	for _, service := range []string{"", "known", "unknown"} {
		t.Setenv("PGSERVICE", service)
		equal(t, "settings with PGSERVICE="+service, describe(), want)
	}
	equal(t, "a passfile that the URL names", got(poolConfig(url+"?passfile="+passfile))(t).ConnConfig.Password, "from-file")
}
