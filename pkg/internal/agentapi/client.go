package agentapi

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"

	"github.com/howdah-operator/howdah/pkg/internal/consensus"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
)

// Paths of the agent's API. Each needs the token as a bearer token.
const (
	PathStatus     = "/v1/status"
	PathSwitchover = "/v1/switchover"
	PathPromote    = "/v1/promote"
	PathHeartbeats = "/v1/heartbeats"
)

const (
	// MaxMessageBytes limits every request, answer and heartbeat.
	MaxMessageBytes = 256 << 10
	// MaxHeaderBytes limits the headers of every request and answer.
	MaxHeaderBytes = 8 << 10
	// The list of backups comes in pages, and each may be as large as a message.
	maxBackups, maxBackupPages = 50_000, 256
)

// Status is an agent's view at this moment. Unlike the report on its pod, it does not need the API server.
type Status struct {
	Report Report `json:"report"`
	// Record is the newest that the agent has saved.
	Record consensus.Record `json:"record,omitzero"`
	// Position is where the member's WAL ends, if PostgreSQL can tell.
	Position *consensus.Position `json:"position,omitempty"`
	// Replayed is the end of the WAL that a standby has replayed. Agents of v0.1.0 leave it out.
	Replayed consensus.LSN `json:"replayed,omitempty"`
	// Lag is set on the member of a standby cluster that follows the source.
	Lag *Lag `json:"lag,omitempty"`
}

// SwitchoverRequest asks the primary to hand over.
type SwitchoverRequest struct {
	// Term is the term to end. It makes a repeated request harmless.
	Term consensus.Term `json:"term"`
	// To is the successor. If it is empty, the primary chooses.
	To string `json:"to,omitempty"`
}

// SwitchoverResponse says that the hand-over has begun. The record shows how it ends.
type SwitchoverResponse struct {
	To string `json:"to"`
}

// PromoteRequest asks a member to become primary without a quorum.
type PromoteRequest struct {
	// Term is the member's term when the person was shown what may be lost.
	Term consensus.Term `json:"term"`
}

// RefusedError is an agent's refusal of a request, with the HTTP status code and the reason.
type RefusedError struct {
	Code    int
	Message string
}

func (e *RefusedError) Error() string { return e.Message }

// Dialer opens a connection to a host and port.
type Dialer func(ctx context.Context, network, address string) (net.Conn, error)

// Client calls one agent. The context of each call bounds it.
type Client struct {
	address string
	// authorization is the value of that header.
	authorization string
	http          *http.Client
}

// Address is that of the agent in the pod with this IP address.
func Address(podIP string) string { return net.JoinHostPort(podIP, strconv.Itoa(naming.PortAgent)) }

// NewClient returns a client for the agent at address, a host and port. It keeps no connection between calls.
func NewClient(address, token string, dial Dialer) *Client {
	return newClient(address, "Bearer "+token, clientTLS(token), dial)
}

func newClient(address, authorization string, secure *tls.Config, dial Dialer) *Client {
	transport := &http.Transport{DialContext: dial, TLSClientConfig: secure, DisableKeepAlives: true, MaxResponseHeaderBytes: MaxHeaderBytes}
	return clientOver(transport, address, authorization)
}

func clientOver(transport http.RoundTripper, address, authorization string) *Client {
	// A cluster's owner controls what answers here. By a redirect, they could make the operator fetch any URL.
	noRedirects := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &Client{address: address, authorization: authorization, http: &http.Client{Transport: transport, CheckRedirect: noRedirects}}
}

func (c *Client) Status(ctx context.Context) (Status, error) {
	return call[Status](ctx, c, http.MethodGet, PathStatus, struct{}{})
}

func (c *Client) Switchover(ctx context.Context, request SwitchoverRequest) (SwitchoverResponse, error) {
	return call[SwitchoverResponse](ctx, c, http.MethodPost, PathSwitchover, request)
}

// Promote makes this member the only voter of a new term. Acknowledged commits may be lost.
func (c *Client) Promote(ctx context.Context, request PromoteRequest) error {
	_, err := call[struct{}](ctx, c, http.MethodPost, PathPromote, request)
	return err
}

func call[Response, Request any](ctx context.Context, c *Client, method, path string, request Request) (Response, error) {
	var response Response
	body, err := open(ctx, c, method, path, request)
	if err != nil {
		return response, err
	}
	defer func() { _ = body.Close() }()
	if err := json.NewDecoder(io.LimitReader(body, MaxMessageBytes)).Decode(&response); err != nil {
		return response, fmt.Errorf("reading the agent's answer: %w", err)
	}
	return response, nil
}

func open[Request any](ctx context.Context, c *Client, method, path string, request Request) (io.ReadCloser, error) {
	text, err := json.Marshal(request)
	if err != nil {
		return nil, err
	}
	req, err := http.NewRequestWithContext(ctx, method, "https://"+c.address+path, bytes.NewReader(text))
	if err != nil {
		return nil, err
	}
	req.Header.Set("Authorization", c.authorization)
	resp, err := c.do(req)
	if err != nil {
		return nil, err
	}
	if resp.StatusCode != http.StatusOK {
		defer func() { _ = resp.Body.Close() }()
		message, _ := io.ReadAll(io.LimitReader(resp.Body, MaxMessageBytes)) // the status code is enough without a message
		return nil, &RefusedError{Code: resp.StatusCode, Message: strings.TrimSpace(string(message))}
	}
	return resp.Body, nil
}

// do closes the connection when a request fails. Otherwise net/http goes on with the TLS handshake of a cancelled
// request, which never ends if the agent is frozen.
func (c *Client) do(request *http.Request) (*http.Response, error) {
	response, err := c.http.Do(request)
	if err != nil {
		c.http.CloseIdleConnections()
	}
	return response, err
}
