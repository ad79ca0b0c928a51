package pgwire

import (
	"bytes"
	"encoding/binary"
	"strconv"

	"github.com/jackc/pgerrcode"
)

// Every message after start-up begins with a type byte and a length that counts itself.
const headerSize = 5

// startSize is how much is read of a message that is too large to hold. It covers the names in
// a request, and the severity and code of an error.
const startSize = 1 << 10

// Types of the messages that a client sends.
const (
	msgQuery        = 'Q'
	msgParse        = 'P'
	msgBind         = 'B'
	msgDescribe     = 'D'
	msgExecute      = 'E'
	msgClose        = 'C'
	msgSync         = 'S'
	msgFlush        = 'H'
	msgFunctionCall = 'F'
	msgCopyData     = 'd'
	msgCopyDone     = 'c'
	msgCopyFail     = 'f'
	msgPassword     = 'p'
	msgTerminate    = 'X'
)

// Types of the messages that a server sends.
const (
	msgAuthentication       = 'R'
	msgNegotiateVersion     = 'v'
	msgBackendKeyData       = 'K'
	msgParameterStatus      = 'S'
	msgReadyForQuery        = 'Z'
	msgParseComplete        = '1'
	msgBindComplete         = '2'
	msgCloseComplete        = '3'
	msgParameterDescription = 't'
	msgRowDescription       = 'T'
	msgNoData               = 'n'
	msgDataRow              = 'D'
	msgCommandComplete      = 'C'
	msgEmptyQuery           = 'I'
	msgPortalSuspended      = 's'
	msgFunctionResult       = 'V'
	msgCopyIn               = 'G'
	msgCopyBoth             = 'W'
	msgError                = 'E'
	msgNotice               = 'N'
)

// What a Describe or Close message refers to.
const (
	targetStatement = 'S'
	targetPortal    = 'P'
)

// Transaction statuses of ReadyForQuery.
const (
	statusIdle   = 'I'
	statusFailed = 'E'
)

// Fields of an ErrorResponse or NoticeResponse.
const (
	fieldLocalSeverity = 'S'
	fieldSeverity      = 'V'
	fieldCode          = 'C'
	fieldMessage       = 'M'
	fieldHint          = 'H'
	fieldPosition      = 'P'
	fieldContext       = 'W'
)

// encodeMessage makes a message whose body is the parts joined.
func encodeMessage(kind byte, parts ...[]byte) []byte {
	message := []byte{kind, 0, 0, 0, 0}
	for _, part := range parts {
		message = append(message, part...)
	}
	binary.BigEndian.PutUint32(message[1:], uint32(len(message)-1))
	return message
}

func terminated(text string) []byte { return append([]byte(text), 0) }

// A decoder reads the fields of a message body. Past the end it returns zero
// values and sets failed.
type decoder struct {
	rest   []byte
	failed bool
}

func (d *decoder) bytes(n int) []byte {
	if n < 0 || n > len(d.rest) {
		d.rest, d.failed = nil, true
		return nil
	}
	taken := d.rest[:n:n]
	d.rest = d.rest[n:]
	return taken
}

// text reads a zero-terminated string.
func (d *decoder) text() []byte {
	text := d.bytes(bytes.IndexByte(d.rest, 0))
	d.bytes(1)
	return text
}

func (d *decoder) byte() byte {
	if b := d.bytes(1); b != nil {
		return b[0]
	}
	return 0
}

func (d *decoder) uint16() int {
	if b := d.bytes(2); b != nil {
		return int(binary.BigEndian.Uint16(b))
	}
	return 0
}

func (d *decoder) uint32() uint32 {
	if b := d.bytes(4); b != nil {
		return binary.BigEndian.Uint32(b)
	}
	return 0
}

// value reads a column or parameter value, which is nil for NULL.
func (d *decoder) value() []byte {
	size := int32(d.uint32())
	if size == -1 {
		return nil
	}
	return d.bytes(int(size))
}

// field returns one field of an error or notice body, or nil.
func field(body []byte, wanted byte) []byte {
	d := decoder{rest: body}
	for code := d.byte(); code != 0; code = d.byte() {
		if text := d.text(); code == wanted {
			return text
		}
	}
	return nil
}

func appendField(dst []byte, code byte, text string) []byte {
	return append(append(append(dst, code), text...), 0)
}

// isFatal reports whether the server closes the connection after this error.
func isFatal(body []byte) bool {
	severity := field(body, fieldSeverity)
	if severity == nil {
		severity = field(body, fieldLocalSeverity)
	}
	return string(severity) == "FATAL" || string(severity) == "PANIC"
}

func isCancel(body []byte) bool { return string(field(body, fieldCode)) == pgerrcode.QueryCanceled }

// withPosition copies an error or notice, with its position mapped. A position
// that maps to zero is left out.
func withPosition(message []byte, mapped func(int) int) []byte {
	return withField(message, fieldPosition, func(text string) string {
		position, _ := strconv.Atoi(text)
		position = mapped(position)
		if position <= 0 {
			return ""
		}
		return strconv.Itoa(position)
	})
}

// withField copies an error or notice, with one field edited. If that gives "", it is left out.
func withField(message []byte, wanted byte, edit func(string) string) []byte {
	var body []byte
	d := decoder{rest: message[headerSize:]}
	for code := d.byte(); code != 0; code = d.byte() {
		text := string(d.text())
		if code == wanted {
			text = edit(text)
			if text == "" {
				continue
			}
		}
		body = appendField(body, code, text)
	}
	return encodeMessage(message[0], body, []byte{0})
}

// encode gives the notice as a message of kind msgNotice or msgError.
func (n Notice) encode(kind byte) []byte {
	body := appendField(nil, fieldLocalSeverity, n.Severity)
	body = appendField(body, fieldSeverity, n.Severity)
	body = appendField(body, fieldCode, n.Code)
	body = appendField(body, fieldMessage, n.Message)
	if n.Hint != "" {
		body = appendField(body, fieldHint, n.Hint)
	}
	return encodeMessage(kind, body, []byte{0})
}
