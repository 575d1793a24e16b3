package server

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"time"

	"github.com/clawrun/clawrun/internal/server/auth"
	"github.com/clawrun/clawrun/internal/server/service"
)

// Healthcheck asks the server that listens at listen whether it is ready.
func Healthcheck(ctx context.Context, listen string) error {
	const patience, maxReply = 4 * time.Second, 4 << 10
	host, port, err := auth.SplitListen(listen)
	if err != nil {
		return err
	}
	if address, err := netip.ParseAddr(host); host == "" || err == nil && address.IsUnspecified() {
		host = "127.0.0.1"
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+net.JoinHostPort(host, port)+"/readyz", nil)
	if err != nil {
		return fmt.Errorf("ask the server: %w", err)
	}
	// A transport of its own has no proxy.
	response, err := (&http.Client{Transport: &http.Transport{}, Timeout: patience}).Do(request)
	if err != nil {
		return fmt.Errorf("no server answers: %w", err)
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusOK {
		return nil
	}
	problem := service.Problem{Message: response.Status}
	_ = json.NewDecoder(io.LimitReader(response.Body, maxReply)).Decode(&problem) // The status will do otherwise.
	return fmt.Errorf("the server is not ready: %s", problem.Message)
}
