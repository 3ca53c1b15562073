package agentapi

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
)

// SwitchProtocols takes over the connection of a request for an upgrade, and answers it. The connection has no deadline.
//
// The answer comes last. A client may send as soon as it has that, and until Hijack returns, net/http would read the first
// byte into a buffer of its own.
func SwitchProtocols(w http.ResponseWriter, protocol string) (net.Conn, error) {
	conn, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return nil, err
	}
	_, err = fmt.Fprintf(conn, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: %s\r\n\r\n", protocol)
	if err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return conn, nil
}

// upgrade asks for another protocol, and returns the connection that speaks it. It adds to header.
func (c *Client) upgrade(ctx context.Context, path, protocol string, header http.Header) (io.ReadWriteCloser, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "https://"+c.address+path, nil)
	if err != nil {
		return nil, err
	}
	header.Set("Authorization", c.authorization)
	header.Set("Connection", "Upgrade")
	header.Set("Upgrade", protocol)
	request.Header = header
	response, err := c.do(request)
	if err != nil {
		return nil, err
	}
	if conn, ok := response.Body.(io.ReadWriteCloser); ok && response.StatusCode == http.StatusSwitchingProtocols {
		return conn, nil
	}
	return nil, errors.Join(&RefusedError{Code: response.StatusCode, Message: "the agent answered " + response.Status}, response.Body.Close())
}
