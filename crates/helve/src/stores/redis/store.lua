-- One method of the store, on KEYS[1]. The answer is the time in milliseconds, a status and a value.
local key, deadline, method, life = KEYS[1], tonumber(ARGV[1]), ARGV[2], ARGV[3]
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)

-- A server that was hung finds requests whose senders have long since refused their calls.
if now > deadline then return {now, 'late', false} end

-- Whole numbers stay text, since Lua's own have only 53 bits.
local function less(a, b)
  local is_negative = a:sub(1, 1) == '-'
  if is_negative ~= (b:sub(1, 1) == '-') then return is_negative end
  if is_negative then a, b = b, a end
  return #a < #b or (#a == #b and a < b)
end

if method == 'get' then
  return {now, 'done', redis.call('GET', key)}
elseif method == 'take' then
  return {now, 'done', redis.call('GETDEL', key)}
elseif method == 'remove' then
  redis.call('DEL', key)
elseif method == 'add' then
  -- The sum is within bounds if the number is from `least` to `most`.
  local amount, start, least, most = ARGV[4], ARGV[5], ARGV[6], ARGV[7]
  local held = redis.call('GET', key) or start
  if held ~= '0' and not held:match('^%-?[1-9]%d*$') then return {now, 'refused', held} end
  if less(held, start) then held = start end
  if less(held, least) or less(most, held) then return {now, 'refused', held} end
  redis.call('SET', key, held)
  redis.call('INCRBY', key, amount)
  redis.call('PEXPIRE', key, life)
elseif method == 'put_if_new' and redis.call('EXISTS', key) == 1 then
  return {now, 'refused', false}
else
  redis.call('SET', key, ARGV[4])
  redis.call('PEXPIRE', key, life)
end
return {now, 'done', false}
