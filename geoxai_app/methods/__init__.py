"""Arrays in, arrays out. Methods know nothing of files, studies or Dash."""
