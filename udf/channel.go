package udf

import (
	"bytes"
	"context"
	"encoding/json"
	"strconv"
)

// A reply is what the proxy says to a message: an error, the part of a model that it needs
// first, or what was asked for. An answer may come with a step.
type reply struct {
	Protocol int `json:"protocol"`
	*sqlError
	*step
	*trainingReply
	Part   *part  `json:"part,omitempty"`
	Answer string `json:"answer,omitempty"`
	// Rows is a slice of the rows that a table function returns.
	Rows any `json:"rows,omitempty"`
}

// A channel carries replies to one backend, which waits for each before it sends more.
//
// The function says how many frames it has, after each one and again every half second
// while it waits. So a frame lost with its service connection is simply sent again.
type channel struct {
	server *server

	ticket string
	frames []string
	// service is the server's, once there are frames.
	service *service
	// shown is the service connection that shows the frame last sent.
	shown *lease
}

// receive handles a message from the function, and reports false for anything else.
func (c *channel) receive(ctx context.Context, engine *Engine, database string, message []byte,
	respond func(ctx context.Context, kind byte, body []byte) []byte,
) bool {
	if len(message) > 1+ticketDigits && message[0] == kindWant {
		received, err := strconv.Atoi(string(message[1+ticketDigits:]))
		if err == nil && received >= 0 && string(message[1:1+ticketDigits]) == c.ticket {
			c.send(ctx, engine, received)
		}
		return err == nil
	}
	e, ok := parseEnvelope(message)
	if !ok {
		return false
	}
	service, err := c.server.service(ctx)
	if err != nil {
		// With no sign of life, the function soon fails with an error of its own.
		engine.logger.Error("cannot answer a call", "database", database, "error", err)
		return true
	}
	secret := c.server.secrets.cached(database)
	if e.kind == kindRestore {
		secret = []byte(engine.restoreKey)
	}
	body, authentic := e.open(secret)
	if !authentic {
		if secret, err = c.server.secrets.refresh(ctx, database); err != nil {
			engine.logger.Error("cannot answer a call", "database", database, "error", err)
		}
		body, authentic = e.open(secret)
	}

	// If a function is waiting for this, a reply that is not signed either makes it fail.
	response := []byte("null")
	if authentic {
		response = respond(ctx, e.kind, body)
	} else {
		secret = nil
	}
	c.service, c.ticket, c.frames = service, e.ticket, e.frames(secret, response, service.frameBytes)
	c.send(ctx, engine, 0)
	return true
}

func (r reply) encode() []byte {
	r.Protocol = protocol
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(r) // no score is NaN, and all else always encodes
	return bytes.TrimSpace(encoded.Bytes())
}

func (c *channel) send(ctx context.Context, engine *Engine, frame int) {
	if frame >= len(c.frames) {
		c.hangUp()
		return
	}
	c.shown.release()
	var err error
	if c.shown, err = c.service.show(ctx, c.frames[frame]); err != nil && ctx.Err() == nil {
		engine.logger.Warn("a reply must wait for a service connection", "error", err)
	}
}

// hangUp forgets the reply. It does not block.
func (c *channel) hangUp() {
	c.shown.release()
	*c = channel{server: c.server}
}
