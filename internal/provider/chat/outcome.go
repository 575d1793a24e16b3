package chat

import (
	"cmp"
	"errors"
	"strings"

	"github.com/clawrun/clawrun/internal/answer"
	"github.com/clawrun/clawrun/internal/provider/attempt"
)

// ending is why a model stopped.
type ending int

const (
	complete ending = iota
	// outOfTokens does not say whether the reply's limit or the context was reached.
	outOfTokens
	contextFull
	declined
	abandoned
)

// outcome is a reply in any protocol. One without calls is an answer, in turn.Text.
type outcome struct {
	turn   attempt.Turn
	usage  attempt.Usage
	ending ending
	// excuse is what the model or the server said of a declined reply.
	excuse             string
	thoughtBytes       int
	streamed, byOllama bool
	// raw is the start of the response.
	raw []byte
}

// size is how much the model wrote.
func (o *outcome) size() int {
	size := len(o.turn.Text) + o.thoughtBytes
	for _, call := range o.turn.Calls {
		size += len(call.Name) + len(call.Arguments)
	}
	return size
}

// failure returns nil for a reply that can be used. maxTokens is the limit that was sent, if any.
func (o *outcome) failure(sent attempt.Request, maxTokens int) *attempt.Error {
	switch {
	case o.ending == outOfTokens || o.ending == contextFull:
		return o.cutOff(sent, maxTokens)
	case o.ending == declined:
		// The same question would be refused again.
		return attempt.AlreadyRetried(attempt.Fail(attempt.Malformed, "malformed output: the model refused: %s", o.excuse))
	case o.ending == abandoned:
		return attempt.Fail(attempt.Malformed, "malformed output: the server gave up part way")
	case len(o.turn.Calls) == 0 && strings.TrimSpace(o.turn.Text) == "":
		failed := attempt.Fail(attempt.Malformed, "malformed output: the reply is empty")
		failed.OnlyThought = o.thoughtBytes > 0
		return failed
	default:
		failed, _ := errors.AsType[*attempt.Error](checkSize(len(o.turn.Text), len(o.turn.Calls)))
		return failed
	}
}

func checkSize(textBytes, calls int) error {
	const maxCalls = 256
	switch {
	case textBytes > answer.MaxReplyBytes:
		return errTooLong(answer.MaxReplyBytes)
	case calls > maxCalls:
		return attempt.Fail(attempt.Malformed, "malformed output: the reply asks for more than %d look-ups", maxCalls)
	default:
		return nil
	}
}

// cutOff never has the same request bought again: it would end in the same place.
func (o *outcome) cutOff(sent attempt.Request, maxTokens int) *attempt.Error {
	read := cmp.Or(o.usage.InputTokens, attempt.ApproxTokens(sent.Bytes()))
	wrote := cmp.Or(o.usage.OutputTokens, attempt.ApproxTokens(o.size()))
	var failed *attempt.Error
	switch {
	// Servers count a few tokens short of the limit, and an estimate is rough.
	case o.ending == outOfTokens && maxTokens > 0 && wrote >= maxTokens*9/10:
		failed = attempt.Fail(attempt.Malformed,
			"malformed output: the reply is cut off at the limit of %d tokens; raise CLAWPATCH_GATEWAY_MAX_TOKENS", maxTokens)
	case sent.Bytes() >= attempt.ShortPromptBytes && read > wrote:
		return attempt.Fail(attempt.Overflow, "the reply is cut off: a prompt of %d tokens left room for only %d more", read, wrote)
	default:
		// Half the prompt would free little room.
		failed = attempt.Fail(attempt.Malformed, "malformed output: the reply is cut off after %d tokens; "+
			"give the model more context, lower its reasoning effort, or set CLAWPATCH_GATEWAY_MAX_TOKENS above the server's default", wrote)
	}
	return attempt.MaybeSystemic(attempt.AlreadyRetried(failed))
}
