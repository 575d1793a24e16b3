package main

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/clawrun/clawrun/internal/server"
)

func (a *app) serveCommand() *cobra.Command {
	command := a.command("serve", "Take review requests over HTTP, from an inbox and from forges", nil, "serve")
	command.Long = "Takes review requests and finishes them through any restart. Variables configure it:\n" +
		"CLAWPATCH_ALLOWED_REPOS lists what may be reviewed, and CLAWPATCH_LISTEN (127.0.0.1:8080)\n" +
		"needs CLAWPATCH_API_TOKEN for any address but loopback."
	command.RunE = func(command *cobra.Command, _ []string) error {
		a.begin(command)
		options := server.Options{Workspace: a.options, Log: os.Stderr, LogLevel: a.logLevel(), Drain: a.shutdown.draining()}
		err := server.Serve(command.Context(), options)
		if err == nil && command.Context().Err() == nil {
			a.shutdown.signal.Store(0) // A drain is how a server is meant to end.
		}
		return err
	}
	return command
}
