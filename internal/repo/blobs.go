package repo

import (
	"context"
	"crypto/sha1" //nolint:gosec // Git names its objects with SHA-1.
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strconv"
	"strings"
	"sync"

	"github.com/clawrun/clawrun/internal/git"
)

// blobReader reads objects through one git process, which it starts on first use.
type blobReader struct {
	checkout *Checkout
	ctx      context.Context //nolint:containedctx // It bounds the life of the process.

	mu      sync.Mutex
	closed  bool
	process *git.Process
	failure error
}

func (b *blobReader) read(object string, limit int) ([]byte, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.closed {
		return nil, fs.ErrClosed
	}
	if b.process == nil {
		var err error
		if b.process, err = b.checkout.git.Start(b.ctx, "cat-file", "--batch"); err != nil {
			b.failure = GitError(b.ctx, err)
			return nil, b.failure
		}
	}
	content, err := b.request(object, limit)
	if err != nil {
		// The reply was not read to its end. A new process costs less than draining a huge one.
		b.stop()
		if b.ctx.Err() != nil {
			return nil, fmt.Errorf("read from git: %w", context.Cause(b.ctx))
		}
		if b.failure == nil && !errors.Is(err, ErrTooLarge) {
			b.failure = errorf("read from git: %w", err)
		}
	}
	return content, err
}

func (b *blobReader) request(object string, limit int) ([]byte, error) {
	if _, err := io.WriteString(b.process.Requests, object+"\n"); err != nil {
		return nil, errorf("ask git for object %.12s: %w", object, err)
	}
	return readReply(b.process, object, limit)
}

func readReply(process *git.Process, object string, limit int) ([]byte, error) {
	header, _ := process.Replies.ReadString('\n')
	_, digits, _ := strings.Cut(header, " blob ")
	size, err := strconv.ParseInt(strings.TrimSpace(digits), 10, 64)
	if err != nil {
		return nil, errorf("git does not have object %.12s; if this is a partial clone, clone without --filter", object)
	}
	content, err := readSized(process.Replies, size, limit)
	if err != nil {
		return nil, err
	}
	if _, err := process.Replies.Discard(len("\n")); err != nil {
		return nil, errorf("read object %.12s: %w", object, err)
	}
	return content, nil
}

// readEach asks for all the files at once, so that neither side waits for the other. One beyond the limit has no content.
func (c *Checkout) readEach(ctx context.Context, files []*file, limit int, visit func(f *file, content []byte, whole bool)) error {
	process, err := c.git.Start(ctx, "cat-file", "--batch")
	if err != nil {
		return GitError(ctx, err)
	}
	var asking sync.WaitGroup
	defer asking.Wait()
	defer process.Stop()
	asking.Go(func() {
		var requests []byte
		for _, f := range files {
			requests = append(append(requests, f.object...), '\n')
		}
		_, _ = process.Requests.Write(requests) // A reply will be missing.
	})
	for _, f := range files {
		content, err := readReply(process, f.object, limit)
		tooLarge, isTooLarge := errors.AsType[*TooLargeError](err)
		if isTooLarge {
			_, err = io.CopyN(io.Discard, process.Replies, tooLarge.Size-int64(len(tooLarge.Start)-len("\n")))
		}
		if err != nil {
			return err
		}
		visit(f, content, !isTooLarge)
	}
	return nil
}

func (b *blobReader) stop() {
	if b.process != nil {
		b.process.Stop()
		b.process = nil
	}
}

func (b *blobReader) close() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.closed = true
	b.stop()
}

// isBlob reports whether content is exactly the blob that object names.
func isBlob(content []byte, object string) bool {
	hash := sha256.New()
	if len(object) == 2*sha1.Size {
		hash = sha1.New() //nolint:gosec // See the import.
	}
	hash.Write([]byte("blob " + strconv.Itoa(len(content)) + "\x00"))
	hash.Write(content)
	return hex.EncodeToString(hash.Sum(nil)) == object
}
