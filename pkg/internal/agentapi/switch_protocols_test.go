package agentapi

import (
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"
)

// slowWriter returns late from each write, as under load, so that the peer's reply arrives first.
type slowWriter struct{ net.Conn }

func (c slowWriter) Write(p []byte) (int, error) {
	defer time.Sleep(20 * time.Millisecond)
	return c.Conn.Write(p)
}

type slowListener struct{ net.Listener }

func (l slowListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	return slowWriter{conn}, err
}

func TestSwitchProtocolsLosesNothingOfAClientThatSpeaksFirst(t *testing.T) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		conn, err := SwitchProtocols(w, "echo")
		if err != nil {
			t.Error(err)
			return
		}
		defer conn.Close()
		_, _ = io.CopyN(conn, conn, 2) // the client checks what arrives
	}))
	server.Listener = slowListener{server.Listener}
	server.Start()
	defer server.Close()

	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, server.URL, nil)
	if err != nil {
		t.Fatal(err)
	}
	request.Header = http.Header{"Connection": {"Upgrade"}, "Upgrade": {"echo"}}
	response, err := server.Client().Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	if _, err := io.WriteString(response.Body.(io.Writer), "abc"); err != nil {
		t.Fatal(err)
	}
	got := make([]byte, 2)
	if _, err := io.ReadFull(response.Body, got); err != nil || string(got) != "ab" {
		t.Errorf("the server read %q: %v", got, err)
	}
}
