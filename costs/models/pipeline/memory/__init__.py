"""What a miss costs, by the code around it and by what lies behind the first cache."""
