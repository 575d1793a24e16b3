package agent

import (
	"context"

	acp "github.com/coder/acp-go-sdk"
)

// noServices refuses the optional parts of an ACP client, none of which we announce.
type noServices struct{}

func notOffered[T any]() (none T, err error) { return none, acp.NewMethodNotFound("not offered") }

func (noServices) CompleteElicitation(context.Context, acp.CompleteElicitationNotification) error {
	return nil
}

func (noServices) CreateElicitation(context.Context, acp.CreateElicitationRequest) (acp.CreateElicitationResponse, error) {
	return notOffered[acp.CreateElicitationResponse]()
}

func (noServices) ReadTextFile(context.Context, acp.ReadTextFileRequest) (acp.ReadTextFileResponse, error) {
	return notOffered[acp.ReadTextFileResponse]()
}

func (noServices) WriteTextFile(context.Context, acp.WriteTextFileRequest) (acp.WriteTextFileResponse, error) {
	return notOffered[acp.WriteTextFileResponse]()
}

func (noServices) CreateTerminal(context.Context, acp.CreateTerminalRequest) (acp.CreateTerminalResponse, error) {
	return notOffered[acp.CreateTerminalResponse]()
}

func (noServices) KillTerminal(context.Context, acp.KillTerminalRequest) (acp.KillTerminalResponse, error) {
	return notOffered[acp.KillTerminalResponse]()
}

func (noServices) TerminalOutput(context.Context, acp.TerminalOutputRequest) (acp.TerminalOutputResponse, error) {
	return notOffered[acp.TerminalOutputResponse]()
}

func (noServices) ReleaseTerminal(context.Context, acp.ReleaseTerminalRequest) (acp.ReleaseTerminalResponse, error) {
	return notOffered[acp.ReleaseTerminalResponse]()
}

func (noServices) WaitForTerminalExit(context.Context, acp.WaitForTerminalExitRequest) (acp.WaitForTerminalExitResponse, error) {
	return notOffered[acp.WaitForTerminalExitResponse]()
}
