package serve

import (
	"crypto/ed25519"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/clawrun/clawrun/internal/server/queue"
	"github.com/clawrun/clawrun/test/harness"
)

// sshHost serves a repository on loopback, whatever command it is given. It returns its line for known_hosts.
func sshHost(t *testing.T, repo *harness.Repo) (address, knownHost string) {
	_, key, err := ed25519.GenerateKey(nil)
	harness.Must(t, err)
	signer, err := ssh.NewSignerFromKey(key)
	harness.Must(t, err)
	config := &ssh.ServerConfig{NoClientAuth: true}
	config.AddHostKey(signer)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	harness.Must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	git := harness.Program(t, "git")
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go uploadPack(conn, config, exec.Command(git, "upload-pack", repo.Dir))
		}
	}()
	address = listener.Addr().String()
	return address, knownhosts.Line([]string{address}, signer.PublicKey())
}

// uploadPack drops its errors, since each shows as a failed fetch.
func uploadPack(conn net.Conn, config *ssh.ServerConfig, command *exec.Cmd) {
	_, sessions, requests, err := ssh.NewServerConn(conn, config)
	if err != nil {
		return
	}
	go ssh.DiscardRequests(requests)
	for session := range sessions {
		channel, requests, _ := session.Accept()
		for request := range requests {
			if _ = request.Reply(request.Type == "exec", nil); request.Type == "exec" {
				stdin, _ := command.StdinPipe()
				go func() { _, _ = io.Copy(stdin, channel); _ = stdin.Close() }()
				command.Stdout = channel
				_ = command.Run()
				_, _ = channel.SendRequest("exit-status", false, make([]byte, 4))
				_ = channel.Close()
			}
		}
	}
}

func TestARepositoryIsFetchedOverSSHOnceItsHostIsKnown(t *testing.T) {
	t.Parallel()
	r, dir := newRig(t, 1), harness.TempDir(t)
	harness.Must(t, os.Symlink(harness.Program(t, "ssh"), filepath.Join(r.cli.Bin, "ssh")))
	address, knownHost := sshHost(t, r.repo)
	url := "ssh://git@" + address + "/acme/shop.git"
	server := r.start("CLAWPATCH_MAX_ATTEMPTS=1", "CLAWPATCH_ALLOWED_REPOS="+url,
		fmt.Sprintf("GIT_SSH_COMMAND=ssh -F none -o BatchMode=yes -o IdentityFile=none -o UserKnownHostsFile=%s/known_hosts", dir))
	wantText(t, "the reason", server.Await(server.Submit(url, "main", ""), queue.Failed).Reason, "Host key verification failed")
	harness.WriteFiles(t, dir, harness.Files{"known_hosts": knownHost + "\n"})
	wantWholeReview(t, url, server.Await(server.Submit(url, "main", ""), queue.Completed), 1)
}
