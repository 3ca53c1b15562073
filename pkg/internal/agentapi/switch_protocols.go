package agentapi

import (
	"errors"
	"fmt"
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
