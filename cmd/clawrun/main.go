// Command clawrun splits a repository into features, has each reviewed under a lease,
// and keeps the findings. It also answers to the name clawpatch.
package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"

	"github.com/clawrun/clawrun/internal/checks"
	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/internal/proc"
	"github.com/clawrun/clawrun/internal/text"
)

// version is stamped into releases.
var version string

func main() {
	os.Exit(run())
}

func run() int {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	go proc.ReapOrphans(context.WithoutCancel(ctx))

	a := &app{program: "clawrun", args: os.Args[1:], environ: os.Environ(), shutdown: watchSignals(cancel)}
	if a.environ.Get("GOGC") == "" {
		afterCollection(keepHeapLean)
	}
	if filepath.Base(os.Args[0]) == "clawpatch" {
		a.program = "clawpatch"
	}
	command, err := a.rootCommand().ExecuteContextC(ctx)
	if err == nil {
		return a.shutdown.exitCode()
	}
	if !a.started {
		err = config.Invalid("%v; see `%s --help`", err, command.CommandPath())
	}
	fmt.Fprintf(os.Stderr, "error: %s\n", a.safe(err.Error()))
	if code := a.shutdown.exitCode(); code != 0 {
		return code
	}
	return exitCode(err)
}

// safe makes a message one line that a terminal will not obey, with no secret in it.
func (a *app) safe(message string) string {
	if settings, _, err := config.Load(a.environ, config.Flags{}); err == nil {
		message = settings.Redact(message)
	}
	return text.OneLine(checks.Redact(message))
}

func currentVersion() string {
	if version != "" {
		return version
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "0.0.0-dev"
}
