#!lua name=sharding
-- The Lua peer: CRC32 sharding as a server-side function, with the usual lookup table.

local lookup

-- A library may not use `bit` while it loads, so the first call builds the table.
local function build_lookup()
    lookup = {}
    for byte = 0, 255 do
        local crc = byte
        for _ = 1, 8 do
            crc = bit.bxor(bit.rshift(crc, 1), bit.band(crc, 1) * 0xedb88320)
        end
        lookup[byte] = crc
    end
end

local function sharded_get(keys, args)
    if not lookup then build_lookup() end
    local bxor, band, rshift, byte = bit.bxor, bit.band, bit.rshift, string.byte
    local field, crc = args[1], -1
    for index = 1, #field do
        crc = bxor(lookup[band(bxor(crc, byte(field, index)), 255)], rshift(crc, 8))
    end
    local shard = bit.bnot(crc) % 2 ^ 32 % args[2]
    return redis.call('HGET', keys[1] .. ':' .. shard, field)
end

redis.register_function { function_name = 'sharded_get', callback = sharded_get, flags = { 'no-writes' } }
