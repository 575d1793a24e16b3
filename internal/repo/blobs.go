package repo

import (
	"bufio"
	"context"
	"crypto/sha1" //nolint:gosec // Git names its objects with SHA-1.
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"io/fs"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"syscall"
)

// blobReader reads objects through one git process, which it starts on first use.
type blobReader struct {
	checkout *Checkout
	ctx      context.Context //nolint:containedctx // It bounds the life of the process.

	mu       sync.Mutex
	closed   bool
	cmd      *exec.Cmd
	requests io.Writer
	replies  *bufio.Reader
}

func (b *blobReader) read(object string, limit int) ([]byte, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.closed {
		return nil, fs.ErrClosed
	}
	if b.cmd == nil {
		if err := b.start(); err != nil {
			return nil, err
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

func (b *blobReader) start() error {
	cmd := b.checkout.offline(b.ctx, "cat-file", "--batch")
	// In a group of its own it outlives the first Ctrl-C, which only drains a run.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	requests, err := cmd.StdinPipe()
	if err != nil {
		return failure(b.ctx, cmd, err, "")
	}
	replies, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return failure(b.ctx, cmd, err, "")
	}
	b.cmd, b.requests, b.replies = cmd, requests, bufio.NewReader(replies)
	return nil
}

func (b *blobReader) request(object string, limit int) ([]byte, error) {
	if _, err := io.WriteString(b.requests, object+"\n"); err != nil {
		return nil, errorf("ask git for object %.12s: %w", object, err)
	}
	header, _ := b.replies.ReadString('\n')
	size, err := strconv.ParseInt(strings.TrimSpace(strings.TrimPrefix(header, object+" blob ")), 10, 64)
	if err != nil {
		return nil, errorf("git does not have object %.12s; if this is a partial clone, clone without --filter", object)
	}
	content, err := readSized(b.replies, size, limit)
	if err != nil {
		return nil, err
	}
	if _, err := b.replies.Discard(len("\n")); err != nil {
		return nil, errorf("read object %.12s: %w", object, err)
	}
	return content, nil
}

func (b *blobReader) stop() {
	if b.cmd != nil {
		_ = b.cmd.Process.Kill()
		_ = b.cmd.Wait()
		b.cmd = nil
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
