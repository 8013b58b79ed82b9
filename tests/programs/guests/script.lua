local squares = coroutine.wrap(function()
  for i = 1, math.huge do coroutine.yield(i * i % 1009) end
end)
local values = {}
for i = 1, 3000 do values[i] = squares() end
table.sort(values)
local file = assert(io.open("values", "w+"))
file:write(table.concat(values, " ")):seek("set")
print(select(2, file:read("a"):gsub("%d*7 ", "")), values[1500])
print(string.format("%.12f %.12f", math.sin(1), math.log(10)), 7 // 2, 2 ^ 0.5)
print(pcall(error, "caught"))
os.exit(4)
