package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/paddock-app/paddock/internal/cli/operator"
	"github.com/paddock-app/paddock/internal/receipt"
	"github.com/paddock-app/paddock/internal/text/report"
)

// maxReceiptBytes is for a receipt, and for a file of keys.
const maxReceiptBytes = 16 << 20

func newReceiptCommand(opts *options) *cobra.Command {
	cmd := &cobra.Command{Use: "receipt", Short: "Print and verify the signed receipts of pushed commits", Args: cobra.NoArgs}
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
	cmd.AddCommand(
		onSession(opts, "show", "Print a session's receipt, a DSSE envelope", operator.Console.Receipt),
		newReceiptKeyCommand(opts),
		newRotateCommand(opts),
		newVerifyCommand(),
	)
	return cmd
}

func newReceiptKeyCommand(opts *options) *cobra.Command {
	cmd := &cobra.Command{Use: "key", Short: "Print the public key of receipts, as PEM", Args: cobra.NoArgs}
	all := cmd.Flags().Bool("all", false, "also print the keys that it replaced, newest first")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return withConsole(cmd, opts, func(console operator.Console) error { return console.ReceiptKey(cmd.Context(), *all) })
	}
	return cmd
}

func newRotateCommand(opts *options) *cobra.Command {
	return &cobra.Command{
		Use:   "rotate",
		Short: "Replace the key that signs receipts, and print the new public key",
		Long: `Replace the key that signs receipts, and print the new public key.

Every worker uses it at once. Earlier receipts stay as they are, and verify with the key that
signed them, which "paddock receipt key --all" still prints.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return withExistingStore(cmd, opts, func(console operator.Console) error { return console.RotateReceiptKey(cmd.Context()) })
		},
	}
}

func newVerifyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "verify FILE --key PEM",
		Short: "Check a receipt's signature, and print what it says",
		Long: `Check a receipt's signature, and print what it says.

It needs no service and no operator's file, and exits with status 0 or 1. FILE may be - for
standard input.`,
		Args: oneArgument,
	}
	key := cmd.Flags().String("key", "", "the `file` with the public keys to trust")
	commit := cmd.Flags().String("commit", "", "fail unless the receipt is for the commit with this whole `id`")
	asJSON := cmd.Flags().Bool("json", false, "print the in-toto statement")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		keys, err := readKeys(cmd, *key)
		if err != nil {
			return err
		}
		envelope, err := readReceiptFile(cmd, args[0])
		if err != nil {
			return err
		}
		verified, err := receipt.Verify(cmd.Context(), envelope, keys)
		if err != nil {
			return fmt.Errorf("the receipt is not valid: %w", err)
		}
		if cmd.Flags().Changed("commit") { // An empty one is a script's unset variable, and must not pass.
			if err := verified.Covers(*commit); err != nil {
				return err
			}
		}
		text := report.VerifiedReceipt(verified)
		if *asJSON {
			text = string(verified.Payload) + "\n"
		}
		_, err = io.WriteString(cmd.OutOrStdout(), text)
		return err
	}
	return cmd
}

// readKeys takes the name of a file, or the PEM itself.
func readKeys(cmd *cobra.Command, flag string) (_ []receipt.PublicKey, err error) {
	text := []byte(flag)
	if flag == "" {
		return nil, errors.New(`name the public key with --key FILE; "paddock receipt key" prints it`)
	}
	if !strings.Contains(flag, "-----BEGIN ") {
		if text, err = readReceiptFile(cmd, flag); err != nil {
			return nil, fmt.Errorf("--key: %w", err)
		}
	}
	keys, err := receipt.ParseKeys(text)
	if err != nil {
		return nil, fmt.Errorf("--key: %w", err)
	}
	return keys, nil
}

func readReceiptFile(cmd *cobra.Command, path string) ([]byte, error) {
	from := cmd.InOrStdin()
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		from = file
	}
	data, err := io.ReadAll(io.LimitReader(from, maxReceiptBytes+1))
	if len(data) > maxReceiptBytes {
		return nil, fmt.Errorf("%s has more than %d MiB, so it is neither a receipt nor a key", path, maxReceiptBytes>>20)
	}
	return data, err
}
