package repo

import (
	"context"
	"crypto/sha1" //nolint:gosec // Git names its objects with SHA-1.
	"crypto/sha256"
	"encoding/hex"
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
			return nil, GitError(b.ctx, err)
		}
	}
	content, err := b.request(object, limit)
	if err != nil {
		// The reply was not read to its end. A new process costs less than draining a huge one.
		b.stop()
		if b.ctx.Err() != nil {
			return nil, fmt.Errorf("read from git: %w", context.Cause(b.ctx))
		}
	}
	return content, err
}

func (b *blobReader) request(object string, limit int) ([]byte, error) {
	if _, err := io.WriteString(b.process.Requests, object+"\n"); err != nil {
		return nil, errorf("ask git for object %.12s: %w", object, err)
	}
	header, _ := b.process.Replies.ReadString('\n')
	size, err := strconv.ParseInt(strings.TrimSpace(strings.TrimPrefix(header, object+" blob ")), 10, 64)
	if err != nil {
		return nil, errorf("git does not have object %.12s; if this is a partial clone, clone without --filter", object)
	}
	content, err := readSized(b.process.Replies, size, limit)
	if err != nil {
		return nil, err
	}
	if _, err := b.process.Replies.Discard(len("\n")); err != nil {
		return nil, errorf("read object %.12s: %w", object, err)
	}
	return content, nil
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
