package agentapi

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"time"
)

const (
	// IdleTimeout is how long an agent keeps a connection open for the next request.
	IdleTimeout = 15 * time.Minute
	// HeaderKeepAlive announces IdleTimeout in an answer. Agents of v0.1.0 do not send it, and close after 10 seconds.
	HeaderKeepAlive = "Keep-Alive"

	// reuseTimeout is how long an answer may take on an open connection, before a new one is tried. A firewall can drop
	// a connection without telling either end.
	reuseTimeout = time.Second
)

// StatusClient asks one agent for its status, again and again. It keeps the connection open in between, since the TLS
// handshake is most of the cost of a call. It is not for concurrent use.
type StatusClient struct {
	Address string

	client    *Client
	transport *singleConnection
}

// NewStatusClient returns a client for the agent at address, a host and port. It must be closed.
func NewStatusClient(address, token string, dial Dialer) *StatusClient {
	transport := &singleConnection{dial: dial, secure: clientTLS(token)}
	return &StatusClient{Address: address, client: clientOver(transport, address, "Bearer "+token), transport: transport}
}

// Status fails only if a call on a new connection does, and that call has the whole timeout.
func (c *StatusClient) Status(ctx context.Context, timeout time.Duration) (Status, error) {
	within := func(timeout time.Duration) (Status, error) {
		ctx, cancel := context.WithTimeout(ctx, timeout)
		defer cancel()
		return c.client.Status(ctx)
	}
	if c.transport.conn != nil {
		if status, err := within(reuseTimeout); err == nil {
			return status, nil
		}
		c.Close()
	}
	return within(timeout)
}

// Close closes the connection, if there is one. A later call opens another.
func (c *StatusClient) Close() { c.transport.close() }

// singleConnection is an http.RoundTripper for one request at a time. http.Transport would hold two goroutines and
// two buffers for each idle connection, and the operator has one for every member of every cluster.
type singleConnection struct {
	dial   Dialer
	secure *tls.Config
	// conn is nil if there is none.
	conn *tls.Conn
}

func (s *singleConnection) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx := request.Context()
	if s.conn == nil {
		conn, err := s.dial(ctx, "tcp", request.URL.Host)
		if err != nil {
			return nil, err
		}
		if tcp, ok := conn.(*net.TCPConn); ok {
			_ = tcp.SetKeepAlive(false) // the next call finds out whether the agent is still there
		}
		s.conn = tls.Client(conn, s.secure)
	}
	socket := s.conn.NetConn()
	stop := context.AfterFunc(ctx, func() { _ = socket.Close() })
	response, err := exchange(s.conn, request)
	if interrupted := !stop(); interrupted || err != nil {
		s.close()
		return nil, cmp.Or(ctx.Err(), err)
	}
	if response.StatusCode != http.StatusOK || response.Close || response.Header.Get(HeaderKeepAlive) == "" {
		s.close()
	}
	return response, nil
}

// close bypasses TLS, whose closing message could block.
func (s *singleConnection) close() {
	if s.conn != nil {
		_ = s.conn.NetConn().Close()
		s.conn = nil
	}
}

// exchange reads the whole response, so that the connection is ready for the next request.
func exchange(conn net.Conn, request *http.Request) (*http.Response, error) {
	if err := request.Write(conn); err != nil {
		return nil, err
	}
	limited := &io.LimitedReader{R: conn, N: MaxHeaderBytes}
	response, err := http.ReadResponse(bufio.NewReader(limited), request)
	if err != nil {
		return nil, err
	}
	limited.N += MaxMessageBytes
	body, err := io.ReadAll(response.Body)
	response.Body = io.NopCloser(bytes.NewReader(body))
	return response, err
}
