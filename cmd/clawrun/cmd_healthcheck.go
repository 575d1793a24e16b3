package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/internal/server"
)

func (a *app) healthcheckCommand() *cobra.Command {
	command := a.command("healthcheck", "Exit 0 if the server at CLAWPATCH_LISTEN is ready, and 1 if not", nil, "healthcheck")
	command.RunE = func(command *cobra.Command, _ []string) error {
		a.begin(command)
		// Only the address is read, so that a secret in mid-rotation does not fail the check.
		settings, _, err := config.Load(config.Environ{"CLAWPATCH_LISTEN=" + a.environ.Get("CLAWPATCH_LISTEN")}, config.Flags{})
		if err == nil {
			err = server.Healthcheck(command.Context(), settings.Server.Listen)
		}
		if err != nil {
			return errors.New(err.Error()) // Docker reserves exit code 2, so the error's type must not choose it.
		}
		return printResult(a, struct {
			Status string `json:"status"`
		}{"ok"})
	}
	return command
}
