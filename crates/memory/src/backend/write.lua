-- Every change to single items, so that each is atomic. redis.rs describes the keys.
local prefix, action = ARGV[1], ARGV[2]
local expiry = prefix .. 'expiry'

local function remove(shelf, key)
  local base = prefix .. shelf
  local terms = redis.call('HGET', base .. ':terms', key)
  if terms then
    redis.call('ZREM', base .. ':newest', terms:sub(1, 16) .. key .. terms:sub(17, 32))
  end
  for _, part in ipairs({ ':records', ':terms', ':vectors' }) do
    redis.call('HDEL', base .. part, key)
  end
  redis.call('ZREM', expiry, shelf .. key)
end

if action == 'remove' then
  remove(ARGV[3], ARGV[4])
elseif action == 'put' then
  local shelf, key, stamp, ends, record, terms, vector = unpack(ARGV, 3)
  local base = prefix .. shelf
  -- A full server refuses only a script's first write, so that one must be a write that needs room.
  redis.call('HSET', base .. ':records', key, '')
  remove(shelf, key)
  redis.call('HSET', base .. ':records', key, record)
  redis.call('HSET', base .. ':terms', key, stamp .. terms)
  redis.call('ZADD', base .. ':newest', 0, stamp:sub(1, 16) .. key .. stamp:sub(17))
  if vector then redis.call('HSET', base .. ':vectors', key, stamp .. vector) end
  if ends ~= '' then redis.call('ZADD', expiry, ends, shelf .. key) end
elseif action == 'sweep' then
  local due = redis.call('ZRANGEBYSCORE', expiry, '-inf', '(' .. ARGV[3], 'LIMIT', 0, 500)
  for _, both in ipairs(due) do remove(both:sub(1, 32), both:sub(33)) end
  return #due
end
return 0
