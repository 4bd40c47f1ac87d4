#!/bin/sh
# A scripted MCP server. It lists tools.json in the directory $1, where it also logs its starts and
# what it reads. A tool's name chooses what it does; any other answers with its own request.
cd "$1" || exit
echo $$ >>starts
# shellcheck source=/dev/null
if [ -e setup.sh ]; then . ./setup.sh; fi

send() { printf '{"jsonrpc":"2.0",%s}\n' "$1"; }
answer() { send "\"id\":$id,\"result\":$1"; }
notify() { send "\"method\":\"notifications/$1\",\"params\":$2"; }
mirror() { answer "{\"content\":[{\"type\":\"text\",\"text\":\"ok\"}],\"structuredContent\":$line}"; }
# The first value of the key $1 in the line, into $value.
field() {
  value=${line#*\""$1"\":}
  value=${value%%[,\}]*}
}

while IFS= read -r line; do
  printf '%s\n' "$line" >>requests
  field id
  id=$value
  case $line in
    *'"method":"notifications/'*) ;;
    *'"method":"initialize"'*)
      answer '{"protocolVersion":"2025-11-25","capabilities":{"tools":{"listChanged":true},"logging":{}},"serverInfo":{"name":"scripted","version":"1"},"instructions":"Dig first."}'
      ;;
    *'"method":"logging/setLevel"'*) answer '{}' ;;
    *'"method":"tools/list"'*) answer "$(cat tools.json)" ;;
    *'"name":"die"'*)
      echo 'out of compost' >&2
      exit 1
      ;;
    *'"name":"hang"'*) ;;
    *'"name":"canned"'*) answer "$(cat result.json)" ;;
    *'"name":"refuse"'*) send "\"id\":$id,\"error\":{\"code\":-32603,\"message\":\"no spade\\nno fork\"}" ;;
    *'"name":"change"'*)
      notify tools/list_changed '{}'
      mirror
      ;;
    *'"name":"steps"'*)
      field progressToken
      notify progress "{\"progressToken\":$value,\"progress\":1,\"total\":2,\"message\":\"dug\"}"
      notify message '{"level":"warning","data":"a stone"}'
      notify progress "{\"progressToken\":$value,\"progress\":2,\"total\":2}"
      mirror
      ;;
    *'"name":"ask"'*)
      send '"id":"q","method":"elicitation/create","params":{"message":"How deep?","requestedSchema":{"type":"object","properties":{"cm":{"type":"integer"}}}}'
      IFS= read -r line
      mirror
      ;;
    *'"method":"tools/call"'*) mirror ;;
    *'"method":'*) send "\"id\":$id,\"error\":{\"code\":-32601,\"message\":\"unknown method\"}" ;;
  esac
done
