package cli

import (
	"io"
	"log/slog"
)

type logFlags struct {
	LogLevel  slog.Level `default:"info" help:"Least severe messages to log: debug, info, warn or error."`
	LogFormat string     `enum:"text,json" default:"text" help:"Format of the log on standard error: ${enum}."`
}

func (f logFlags) logger(out io.Writer) *slog.Logger {
	options := &slog.HandlerOptions{Level: f.LogLevel}
	if f.LogFormat == "json" {
		return slog.New(slog.NewJSONHandler(out, options))
	}
	return slog.New(slog.NewTextHandler(out, options))
}
