"""What Setup proposes and tries: the DNS records, the daily volume, and the logins of providers."""
