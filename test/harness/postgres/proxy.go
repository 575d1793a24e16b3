package postgres

import (
	"bytes"
	"cmp"
	"net"
	"net/url"
	"sync"
	"sync/atomic"
	"testing"
)

// Proxy stands between clients and a server, and fails as a network does.
type Proxy struct {
	// URL reaches the database through the proxy, without TLS.
	URL string

	target string

	mu    sync.Mutex
	links map[*link]struct{}
	isCut bool
	fault *fault
}

// link is one client's connection.
type link struct {
	client, server net.Conn
	// silent drops all that either side sends, and keeps both open.
	silent atomic.Bool
	// doomed, if set, is closed in place of passing on the server's next reply.
	doomed atomic.Pointer[fault]
}

// fault waits for a request that contains marker.
type fault struct {
	marker []byte
	// withhold is how many of the request's last bytes the server never gets. With 0, it is the reply that is lost.
	withhold int
	struck   chan struct{}
}

// NewProxy starts a proxy to the database at a URL.
func NewProxy(t testing.TB, databaseURL string) *Proxy {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	p := &Proxy{links: map[*link]struct{}{}}
	p.URL = Change(t, databaseURL, func(u *url.URL) {
		p.target = net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), "5432"))
		u.Host, u.RawQuery = listener.Addr().String(), "sslmode=disable"
	})
	t.Cleanup(func() {
		_ = listener.Close()
		p.Cut()
	})
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go p.serve(client)
		}
	}()
	return p
}

// Cut closes every connection, and each new one until [Proxy.Restore].
func (p *Proxy) Cut() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.isCut = true
	for l := range p.links {
		l.close()
	}
}

// Refuse closes each new connection until [Proxy.Restore], and leaves those that are open.
func (p *Proxy) Refuse() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.isCut = true
}

// Restore lets new connections through again.
func (p *Proxy) Restore() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.isCut = false
}

// Silence makes the connections that are open drop all data for good, and tells neither side. New ones work.
func (p *Proxy) Silence() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for l := range p.links {
		l.silent.Store(true)
	}
}

// LoseReply lets the server act on the next request that contains marker, and then closes the
// connection in place of passing on the reply. The channel is closed when that has happened.
func (p *Proxy) LoseReply(marker string) <-chan struct{} { return p.arm(marker, 0) }

// Stall passes on all but the last byte of the next request that contains marker, and then goes
// silent, as when the client is paused. The channel is closed when that has happened.
func (p *Proxy) Stall(marker string) <-chan struct{} { return p.arm(marker, 1) }

func (p *Proxy) arm(marker string, withhold int) <-chan struct{} {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.fault = &fault{marker: []byte(marker), withhold: withhold, struck: make(chan struct{})}
	return p.fault.struck
}

// faultFor returns the armed fault, once, if a request sets it off.
func (p *Proxy) faultFor(request []byte) *fault {
	p.mu.Lock()
	defer p.mu.Unlock()
	f := p.fault
	if f == nil || !bytes.Contains(request, f.marker) {
		return nil
	}
	p.fault = nil
	return f
}

func (p *Proxy) serve(client net.Conn) {
	server, err := net.Dial("tcp", p.target)
	if err != nil {
		_ = client.Close()
		return
	}
	l := &link{client: client, server: server}
	p.mu.Lock()
	if p.links[l] = struct{}{}; p.isCut {
		l.close()
	}
	p.mu.Unlock()
	go l.pump(server, func(reply []byte) {
		if f := l.doomed.Swap(nil); f != nil {
			l.silent.Store(true)
			l.close()
			close(f.struck)
			return
		}
		_, _ = client.Write(reply)
	})
	l.pump(client, func(request []byte) {
		f := p.faultFor(request)
		if f != nil && f.withhold > 0 {
			l.silent.Store(true)
			request = request[:len(request)-f.withhold]
			defer close(f.struck)
		} else if f != nil {
			l.doomed.Store(f)
		}
		_, _ = server.Write(request)
	})
}

// pump passes on what one side sends, until that side closes.
func (l *link) pump(from net.Conn, pass func([]byte)) {
	buffer := make([]byte, 64<<10)
	for {
		n, err := from.Read(buffer)
		switch {
		case l.silent.Load() && err != nil:
			return
		case err != nil:
			l.close()
			return
		case !l.silent.Load():
			pass(buffer[:n])
		}
	}
}

func (l *link) close() {
	_ = l.client.Close()
	_ = l.server.Close()
}
