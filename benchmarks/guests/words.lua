-- Tables, strings, closures and the collector.
local seen, state, total = {}, 1, 0
local function draw(limit)
  state = (state * 1103515245 + 12345) % 2147483648
  return state // 65536 % limit
end
for _ = 1, tonumber(arg[1]) do
  local batch = {}
  for i = 1, 500 do
    local word = "w" .. draw(5000)
    seen[word] = (seen[word] or 0) + 1
    batch[i] = {word = word, weight = seen[word] * 1000 + i}
  end
  table.sort(batch, function(a, b) return a.weight < b.weight end)
  total = total + batch[250].weight + #batch[1].word:upper()
end
print(total)
