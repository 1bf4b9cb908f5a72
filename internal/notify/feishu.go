package notify

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"strconv"
	"time"

	"hermes-sre/internal/config"
)

const (
	feishuText = 3000 // well under 20 KB in any script

	feishuThrottled = 11232
	feishuMalformed = 9499
)

func feishu() kind {
	return kind{urlVariable: "FEISHU_WEBHOOK_URL", secretVariable: "FEISHU_WEBHOOK_SECRET", send: sendToFeishu}
}

// feishuSignature signs an empty message: the time and the secret are the key.
func feishuSignature(timestamp string, secret config.Secret) string {
	return base64.StdEncoding.EncodeToString(hmac.New(sha256.New, []byte(timestamp+"\n"+secret.Reveal())).Sum(nil))
}

func sendToFeishu(ctx context.Context, to target, m Message) error {
	var payload struct {
		Timestamp string `json:"timestamp,omitempty"`
		Sign      string `json:"sign,omitempty"`
		Type      string `json:"msg_type"`
		Content   struct {
			Text string `json:"text"`
		} `json:"content"`
	}
	payload.Type, payload.Content.Text = "text", fit(m.text(), feishuText, defuse)
	if to.secret != "" {
		payload.Timestamp = strconv.FormatInt(time.Now().Unix(), 10)
		payload.Sign = feishuSignature(payload.Timestamp, to.secret)
	}
	answer, err := post(ctx, to.url.Reveal(), nil, encode(payload))
	if err != nil {
		return err
	}
	// A failure comes with status 200.
	var result struct {
		Code    *int   `json:"code"`
		Message string `json:"msg"`
	}
	if answer.into(&result); result.Code == nil {
		return &failure{reason: "the answer is not Feishu's: " + string(answer.body)}
	}
	problem := &failure{verdict: refused, reason: fmt.Sprintf("it answered code %d: %s", *result.Code, result.Message)}
	switch *result.Code {
	case 0:
		return nil
	case feishuThrottled:
		problem.verdict = passing
	case feishuMalformed:
		problem.verdict = rejected
	}
	return problem
}
